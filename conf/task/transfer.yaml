# @package _global_
defaults:
  - override /model: transfer
_target_: sgl.cli.tasks.transfer.TransferTask
