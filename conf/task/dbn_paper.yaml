# @package _global_
defaults:
  - override /model: null
_target_: sgl.cli.tasks.dbn_paper.DBNPaperTask
task:
  published: {}
