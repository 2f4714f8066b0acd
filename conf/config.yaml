# Each task's options are the fields of the class that its config names; see sgl/cli/schemas.py.
defaults:
  - _self_
  - model: structural
  - task: evaluate
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra:
  callbacks:
    sweep:
      _target_: sgl.cli.sweeps.SweepCallback
  job:
    name: sgl
  # Microseconds keep runs that start together in separate directories.
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
