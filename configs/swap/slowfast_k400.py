# A stock SlowFast config with MSRFNet's scales in both pathways.
_base_ = ['mmaction::recognition/slowfast/slowfast_r50_8xb8-4x16x1-256e_kinetics400-rgb.py']
custom_imports = dict(imports=['msrf_mmaction'])

model = dict(backbone=dict(type='MultiScale', base='ResNet3dSlowFast'))

# The validation list is the test list, so no best checkpoint is chosen on it. Use the last one.
default_hooks = dict(checkpoint=dict(save_best=None))
