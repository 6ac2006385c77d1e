# MSRFNet (the paper's Table 3) and what all its configs share.
_base_ = ['mmaction::_base_/default_runtime.py']
custom_imports = dict(imports=['msrf_mmaction'])

model = dict(
    type='Recognizer3D',
    backbone=dict(type='MSRFP3DResNet', depth=50, scales=(1, 2, 3), fusion='learned'),
    cls_head=dict(
        type='I3DHead', in_channels=2048, num_classes=400, dropout_ratio=0.5, average_clips='prob'
    ),
    data_preprocessor=dict(
        type='ClipPreprocessor',
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        format_shape='NCTHW',
    ),
)
