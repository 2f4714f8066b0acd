# @package _global_
_target_: sgl.cli.tasks.predict.PredictTask
