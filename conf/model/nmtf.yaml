_target_: sgl.transfer.paper.NMTFPredictor
task: transfer
