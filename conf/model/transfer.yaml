_target_: sgl.transfer.predictor.TransferPredictor
task: transfer
