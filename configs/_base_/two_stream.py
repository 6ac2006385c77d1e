# The two-stream 3D dilated network. Its input is RGB, then the drawn skeleton.
_base_ = ['mmaction::_base_/default_runtime.py']
custom_imports = dict(imports=['msrf_mmaction'])

model = dict(
    type='Recognizer3D',
    backbone=dict(type='TwoStreamDilated3D', streams=('rgb', 'skeleton')),
    cls_head=dict(
        type='TwoStreamHead', streams=('rgb', 'skeleton'), in_channels=512, num_classes=101
    ),
    data_preprocessor=dict(
        type='ClipPreprocessor',
        mean=[123.675, 116.28, 103.53, 0, 0, 0],
        std=[58.395, 57.12, 57.375, 64, 64, 64],
        format_shape='NCTHW',
    ),
)
