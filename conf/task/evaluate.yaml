# @package _global_
_target_: sgl.cli.tasks.evaluate.EvaluateTask
