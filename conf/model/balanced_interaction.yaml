_target_: sgl.negative.baselines.BalancedInteractionFinder
task: negative
