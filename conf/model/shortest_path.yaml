_target_: sgl.negative.baselines.ShortestPathFinder
task: negative
