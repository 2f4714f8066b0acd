_target_: sgl.transfer.paper.SourceOnlyPredictor
task: transfer
