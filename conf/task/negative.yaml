# @package _global_
defaults:
  - override /model: anchored
_target_: sgl.cli.tasks.negative.NegativeTask
