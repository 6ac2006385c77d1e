# The two-stream network on UCF101, with the recipe of its paper's section 6.1.
# For another split: --cfg-options split=2
_base_ = ['_base_/two_stream.py']

split = 1
official_splits = (1, 2, 3)

train_pipeline = [
    dict(type='VideoInit'),
    dict(type='ShotEntropySampleFrames', clip_len=16),
    dict(type='VideoDecode'),
    dict(type='LoadSkeleton'),
    dict(type='Resize', scale=(-1, 128)),
    dict(type='RandomCrop', size=112),
    dict(type='Flip', flip_ratio=0.5),
    dict(type='RenderSkeleton', centred=False),
    dict(type='FormatShape', input_format='NCTHW'),
    dict(type='PackActionInputs'),
]
test_pipeline = [
    dict(type='VideoInit'),
    dict(type='ShotEntropySampleFrames', clip_len=16, test_mode=True),
    *train_pipeline[2:5],
    dict(type='CenterCrop', crop_size=112),
    *train_pipeline[7:],
]

videos = dict(
    type='VideoListDataset',
    data_prefix=dict(video='data/ucf101/videos'),
    skeletons='data/skeleton/ucf101_2d.pkl',
)
train_dataloader = dict(
    batch_size=16,  # per process: the paper has 32 in all
    num_workers=4,
    sampler=dict(type='InfiniteSampler', shuffle=True),
    dataset=dict(
        videos, ann_file='data/ucf101/ucf101_train_split_1_videos.txt', pipeline=train_pipeline
    ),
)
val_dataloader = dict(
    batch_size=16,
    num_workers=4,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(
        videos,
        ann_file='data/ucf101/ucf101_val_split_1_videos.txt',
        pipeline=test_pipeline,
        test_mode=True,
    ),
)
test_dataloader = val_dataloader

train_cfg = dict(type='IterBasedTrainLoop', max_iters=60000, val_interval=2000)
optim_wrapper = dict(optimizer=dict(type='SGD', lr=0.001, momentum=0.9, weight_decay=5e-4))
param_scheduler = [dict(type='StepLR', by_epoch=False, step_size=15000, gamma=0.1)]
auto_scale_lr = dict(enable=False, base_batch_size=32)

val_cfg = dict(type='ValLoop')
test_cfg = dict(type='TestLoop')
val_evaluator = dict(type='TwoStreamAccMetric')
test_evaluator = dict(type='TwoStreamAccMetric')
log_processor = dict(by_epoch=False)
default_hooks = dict(
    # The validation list is the test list, so no best checkpoint is chosen on it. Use the last one.
    checkpoint=dict(by_epoch=False, interval=2000, save_best=None, max_keep_ckpts=3),
    logger=dict(log_metric_by_epoch=False),
)
