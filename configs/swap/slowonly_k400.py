# A stock SlowOnly config with MSRFNet's backbone.
_base_ = ['mmaction::recognition/slowonly/slowonly_r50_8xb16-4x16x1-256e_kinetics400-rgb.py']
custom_imports = dict(imports=['msrf_mmaction'])

model = dict(backbone=dict(type='MSRFP3DResNet'))

# The validation list is the test list, so no best checkpoint is chosen on it. Use the last one.
default_hooks = dict(checkpoint=dict(save_best=None))
