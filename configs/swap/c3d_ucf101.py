# The stock C3D config with the two-stream network's RGB stream, trained from scratch.
_base_ = ['mmaction::recognition/c3d/c3d_sports1m-pretrained_8xb30-16x1x1-45e_ucf101-rgb.py']
custom_imports = dict(imports=['msrf_mmaction'])

# The stream has no fully connected layers, so the head pools its 512 channels.
model = dict(
    backbone=dict(_delete_=True, type='TwoStreamDilated3D', streams='rgb'),
    cls_head=dict(in_channels=512, spatial_type='avg'),
)

# The validation list is the test list, so no best checkpoint is chosen on it. Use the last one.
default_hooks = dict(checkpoint=dict(save_best=None))
