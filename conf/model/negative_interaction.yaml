_target_: sgl.negative.baselines.NegativeInteractionFinder
task: negative
