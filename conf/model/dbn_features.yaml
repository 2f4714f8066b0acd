_target_: sgl.models.dbn.DBNFeaturesPredictor
task: sign
