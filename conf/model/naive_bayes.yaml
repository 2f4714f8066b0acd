_target_: sgl.negative.sabt.NaiveBayesFinder
task: negative
