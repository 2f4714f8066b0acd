_target_: sgl.negative.baselines.RandomFinder
task: negative
