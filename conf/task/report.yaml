# @package _global_
defaults:
  - override /model: null
_target_: sgl.cli.tasks.report.ReportTask
task:
  # Each model's table and row in experiment/dbn_paper.yaml.
  published:
    logistic: [5, logistic]
    dbn_unsupervised: [1, 26-26-1]
    dbn_features: [5, 26-26-26 + logistic]
    dbn: [9, 26-26-26-52 joint]
    friend_tns: [1, "friend_tns, top 10"]
