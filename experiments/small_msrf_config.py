# MSRFNet as a ResNet-18 from ImageNet, which one core trains on the ten classes in minutes.
_base_ = ['../configs/_base_/msrf_r50.py']

split = 1
official_splits = (1, 2, 3)
model = dict(
    backbone=dict(depth=18, inflate=(0, 0, 1, 0), pretrained='timm/resnet18.a1_in1k'),
    cls_head=dict(in_channels=512, num_classes=10),
)

train_pipeline = [
    dict(type='VideoInit'),
    dict(type='SegmentSampleFrames', clip_len=4),
    dict(type='VideoDecode'),
    dict(type='RandomCrop', size=96),
    dict(type='Flip', flip_ratio=0.5),
    dict(type='FormatShape', input_format='NCTHW'),
    dict(type='PackActionInputs'),
]
test_pipeline = [
    train_pipeline[0],
    dict(train_pipeline[1], test_mode=True),
    train_pipeline[2],
    dict(type='CenterCrop', crop_size=96),
    *train_pipeline[5:],
]
videos = dict(
    type='VideoListDataset', data_root='data/ten_classes', data_prefix=dict(video='plain')
)
train_dataloader = dict(
    batch_size=12,
    drop_last=True,
    sampler=dict(type='DefaultSampler', shuffle=True),
    dataset=dict(videos, ann_file='train_split_1.txt', pipeline=train_pipeline),
)
test_dataloader = dict(
    batch_size=12,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(videos, ann_file='val_split_1.txt', pipeline=test_pipeline, test_mode=True),
)

train_cfg = dict(type='EpochBasedTrainLoop', max_epochs=8)
optim_wrapper = dict(
    type='AmpOptimWrapper',
    dtype='bfloat16',
    optimizer=dict(type='AdamW', lr=1e-3, weight_decay=0.05, fused=True),
    paramwise_cfg=dict(custom_keys=dict(cls_head=dict(lr_mult=10))),
)
param_scheduler = [
    dict(type='LinearLR', start_factor=0.1, by_epoch=False, end=10),
    dict(type='CosineAnnealingLR'),
]

test_cfg = dict(type='TestLoop')
test_evaluator = dict(type='AccMetric')
default_hooks = dict(checkpoint=dict(interval=8))
