_target_: sgl.negative.sabt.SABTFinder
task: negative
