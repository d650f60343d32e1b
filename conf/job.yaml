# What train.yaml and evaluate.yaml share.
fold: 1  # counted from 1, or all
subset: all  # or human, object
seed: 1998
saliency_weights: null  # TranSalNet_Dense.pth or TranSalNet_Res.pth
workers: auto  # loader processes per device

group: default  # of W&B runs; an experiment sets its own
output_dir: null  # by default, a folder of its own in runs/<group>
cache_dir: cache

hydra:
  help: {app_name: pcqa}
  run: {dir: .}
  output_subdir: null
  sweep:
    dir: ${cache_dir}/sweeps/${now:%Y-%m-%d_%H-%M-%S}  # the launcher's own files
  job_logging: {root: {level: WARNING}}
