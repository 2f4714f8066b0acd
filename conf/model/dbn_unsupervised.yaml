_target_: sgl.models.dbn.DBNUnsupervisedPredictor
task: sign
