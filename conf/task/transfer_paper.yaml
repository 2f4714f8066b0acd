# @package _global_
defaults:
  - override /model: null
_target_: sgl.cli.tasks.transfer_paper.TransferPaperTask
task:
  # Each pair is a source, a target, and the source's rows in the studies that do not vary them.
  pairs:
    - [bitcoin_otc, bitcoin_alpha, 4500]
    - [bitcoin_alpha, bitcoin_otc, 4500]
    - [epinions, slashdot, 6500]
    - [slashdot, epinions, 6500]
