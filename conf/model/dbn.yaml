_target_: sgl.models.dbn.DBNPredictor
task: sign
