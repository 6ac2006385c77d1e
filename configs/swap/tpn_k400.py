# A stock TPN config with MSRFNet's backbone.
_base_ = ['mmaction::recognition/tpn/tpn-slowonly_r50_8xb8-8x8x1-150e_kinetics400-rgb.py']
custom_imports = dict(imports=['msrf_mmaction'])

model = dict(backbone=dict(type='MSRFP3DResNet'))

# The validation list is the test list, so no best checkpoint is chosen on it. Use the last one.
default_hooks = dict(checkpoint=dict(save_best=None))
