# A narrow MSRFNet for the stick figures. `msrf demo` writes them, and runs this in their folder.
_base_ = ['_base_/msrf_r50.py']
work_dir = 'run'

model = dict(
    backbone=dict(
        base_channels=16,
        num_stages=3,
        stage_blocks=(1, 1, 2),
        out_indices=(2,),
        spatial_strides=(1, 2, 2),
        temporal_strides=(1, 1, 1),
        dilations=(1, 1, 1),
        inflate=(0, 1, 1),
        non_local=(0, 0, 0),
    ),
    cls_head=dict(in_channels=256, num_classes=5, dropout_ratio=0, topk=(1,)),
)

train_pipeline = [
    dict(type='VideoInit'),
    dict(type='SegmentSampleFrames', clip_len=4),
    dict(type='VideoDecode'),
    dict(type='Flip', flip_ratio=0.5),
    dict(type='FormatShape', input_format='NCTHW'),
    dict(type='PackActionInputs'),
]
test_pipeline = [
    dict(type='VideoInit'),
    dict(type='SegmentSampleFrames', clip_len=4, num_clips=3, test_mode=True),
    dict(type='VideoDecode'),
    dict(type='FormatShape', input_format='NCTHW'),
    dict(type='PackActionInputs'),
]
videos = dict(
    type='VideoListDataset',
    data_prefix=dict(video='videos'),
    metainfo=dict(classes=('raise_arms', 'lower_arms', 'crouch', 'stand_up', 'kick')),
)
train_dataloader = dict(
    batch_size=10,
    sampler=dict(type='DefaultSampler', shuffle=True),
    dataset=dict(videos, ann_file='train.txt', pipeline=train_pipeline),
)
test_dataloader = dict(
    batch_size=10,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(videos, ann_file='test.txt', pipeline=test_pipeline, test_mode=True),
)

train_cfg = dict(type='EpochBasedTrainLoop', max_epochs=18)
optim_wrapper = dict(optimizer=dict(type='AdamW', lr=0.005, weight_decay=0.05))
param_scheduler = [dict(type='OneCycleLR', eta_max=0.005, pct_start=0.15, by_epoch=False)]
randomness = dict(seed=0, diff_rank_seed=True)

test_cfg = dict(type='TestLoop')
test_evaluator = dict(type='AccMetric', metric_options=dict(top_k_accuracy=dict(topk=(1,))))
default_hooks = dict(logger=dict(interval=30), checkpoint=dict(save_best=None, max_keep_ckpts=1))
