# A stock I3D config with MSRFNet's backbone.
_base_ = [
    'mmaction::recognition/i3d/i3d_imagenet-pretrained-r50_8xb8-32x2x1-100e_kinetics400-rgb.py'
]
custom_imports = dict(imports=['msrf_mmaction'])

# I3D pools over time after the first stage by default; SlowOnly, whose defaults we take, does not.
model = dict(backbone=dict(type='MSRFP3DResNet', with_pool2=True))

# The validation list is the test list, so no best checkpoint is chosen on it. Use the last one.
default_hooks = dict(checkpoint=dict(save_best=None))
