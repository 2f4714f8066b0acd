_target_: sgl.transfer.paper.SPBBTLPredictor
task: transfer
