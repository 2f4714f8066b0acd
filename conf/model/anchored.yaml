_target_: sgl.negative.finder.NegativeLinkFinder
task: negative
