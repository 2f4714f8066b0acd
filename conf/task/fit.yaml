# @package _global_
_target_: sgl.cli.tasks.fit.FitTask
