# A narrow two-stream network for the stick figures: `msrf demo --two-stream`.
_base_ = ['msrf_demo.py']
work_dir = 'two_stream_run'

model = dict(
    backbone=dict(
        _delete_=True,
        type='TwoStreamDilated3D',
        widths=(8, 16, 16, 32, 32, 32, 32),
        dilations=(1, 1, (1, 2, 2), 1, 1, 1, 1),
    ),
    cls_head=dict(type='TwoStreamHead', in_channels=32),
    data_preprocessor=dict(
        mean=[123.675, 116.28, 103.53, 0, 0, 0], std=[58.395, 57.12, 57.375, 64, 64, 64]
    ),
)

train_pipeline = [
    dict(type='VideoInit'),
    dict(type='ShotEntropySampleFrames', clip_len=6, cache_dir='shots'),
    dict(type='VideoDecode'),
    dict(type='LoadSkeleton'),
    dict(type='Resize', scale=(-1, 48)),
    dict(type='Flip', flip_ratio=0.5),
    dict(type='RenderSkeleton', centred=True),
    dict(type='FormatShape', input_format='NCTHW'),
    dict(type='PackActionInputs'),
]
test_pipeline = [
    dict(type='VideoInit'),
    dict(train_pipeline[1], test_mode=True),
    *train_pipeline[2:5],
    *train_pipeline[6:],
]
train_dataloader = dict(dataset=dict(skeletons='skeletons.pkl', pipeline=train_pipeline))
test_dataloader = dict(dataset=dict(skeletons='skeletons.pkl', pipeline=test_pipeline))

train_cfg = dict(max_epochs=12)
test_evaluator = dict(type='TwoStreamAccMetric')
