_target_: sgl.models.signed_gcn.SignedGCNPredictor
task: sign
