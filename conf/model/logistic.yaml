_target_: sgl.models.logistic.LogisticPredictor
task: sign
