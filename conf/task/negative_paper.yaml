# @package _global_
defaults:
  - override /model: null
_target_: sgl.cli.tasks.negative_paper.NegativePaperTask
