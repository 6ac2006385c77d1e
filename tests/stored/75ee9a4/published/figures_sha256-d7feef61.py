custom_imports = dict(imports=[
    'msrf_mmaction',
])
default_scope = 'mmaction'
model = dict(
    backbone=dict(
        base_channels=2,
        depth=50,
        fusion='learned',
        pretrained=None,
        scales=(
            1,
            2,
            3,
        ),
        stage_blocks=[
            1,
            1,
            1,
            1,
        ],
        type='MSRFP3DResNet'),
    cls_head=dict(
        average_clips='prob',
        dropout_ratio=0.5,
        in_channels=64,
        num_classes=2,
        type='I3DHead'),
    data_preprocessor=dict(
        format_shape='NCTHW',
        mean=[
            123.675,
            116.28,
            103.53,
        ],
        std=[
            58.395,
            57.12,
            57.375,
        ],
        type='ClipPreprocessor'),
    type='Recognizer3D')
test_pipeline = [
    dict(type='VideoInit'),
    dict(clip_len=4, test_mode=True, type='SegmentSampleFrames'),
    dict(type='VideoDecode'),
    dict(scale=(
        -1,
        256,
    ), type='Resize'),
    dict(crop_size=224, type='TenCrop'),
    dict(input_format='NCTHW', type='FormatShape'),
    dict(type='PackActionInputs'),
]
