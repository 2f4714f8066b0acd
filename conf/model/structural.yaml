_target_: sgl.models.structural.SignPredictor
task: sign
