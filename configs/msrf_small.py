# The recipe for a small dataset, which `msrf prepare` proposes. See docs/small-datasets.md.
_base_ = ['msrf_ucf101.py']

model = dict(
    # Three stages without temporal convolutions. Their ImageNet features transfer best, and the
    # head models the motion.
    backbone=dict(
        pretrained='timm/resnet50.a1_in1k',
        num_stages=3,
        out_indices=(2,),
        spatial_strides=(1, 2, 2),
        temporal_strides=(1, 1, 1),
        dilations=(1, 1, 1),
        inflate=(0, 0, 0),
        frozen_stages=3,
    ),
    cls_head=dict(
        type='MotionHead', in_channels=1024, dropout_ratio=0.3, init_std=0, label_smooth_eps=0.1
    ),
)

train_pipeline = [
    dict(type='VideoInit'),
    dict(type='SegmentSampleFrames', clip_len=8),
    dict(type='VideoDecode'),
    dict(type='RandomResizedCrop', area_range=(0.4, 1.0)),
    dict(type='Resize', scale=(160, 160), keep_ratio=False),
    dict(type='Flip', flip_ratio=0.5),
    dict(type='FormatShape', input_format='NCTHW'),
    dict(type='PackActionInputs'),
]
test_pipeline = [
    dict(type='VideoInit'),
    dict(type='SegmentSampleFrames', clip_len=8, num_clips=2, test_mode=True),
    dict(type='VideoDecode'),
    dict(type='Resize', scale=(-1, 160)),
    dict(type='ThreeCrop', crop_size=160),
    dict(type='FormatShape', input_format='NCTHW'),
    dict(type='PackActionInputs'),
]
val_pipeline = [*test_pipeline[:4], dict(type='CenterCrop', crop_size=160), *test_pipeline[5:]]
train_dataloader = dict(batch_size=8, dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(batch_size=4, dataset=dict(pipeline=val_pipeline))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))

train_cfg = dict(max_epochs=12, val_interval=6)
optim_wrapper = dict(optimizer=dict(_delete_=True, type='AdamW', lr=2e-3, weight_decay=0.05))
param_scheduler = [
    dict(type='LinearLR', start_factor=0.1, by_epoch=False, end=20),
    dict(type='CosineAnnealingLR'),
]
speed = dict(bf16=True, fused_optimizer=True)
auto_scale_lr = dict(base_batch_size=8)
