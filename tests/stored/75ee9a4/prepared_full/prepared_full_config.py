# Written by `msrf prepare` from msrf_ucf101.py, whole, so that upgrades do not change it.
# Edit it freely: `msrf prepare` does not overwrite an edited file.
auto_scale_lr = dict(base_batch_size=24, enable=False)
custom_imports = dict(imports=[
    'msrf_mmaction',
])
default_hooks = dict(
    checkpoint=dict(
        _scope_='mmaction',
        interval=1,
        max_keep_ckpts=3,
        save_best='auto',
        type='CheckpointHook'),
    logger=dict(
        _scope_='mmaction', ignore_last=False, interval=20, type='LoggerHook'),
    param_scheduler=dict(_scope_='mmaction', type='ParamSchedulerHook'),
    runtime_info=dict(_scope_='mmaction', type='RuntimeInfoHook'),
    sampler_seed=dict(_scope_='mmaction', type='DistSamplerSeedHook'),
    sync_buffers=dict(_scope_='mmaction', type='SyncBuffersHook'),
    timer=dict(_scope_='mmaction', type='IterTimerHook'))
default_scope = 'mmaction'
env_cfg = dict(
    cudnn_benchmark=False,
    dist_cfg=dict(backend='nccl'),
    mp_cfg=dict(mp_start_method='fork', opencv_num_threads=0))
load_from = None
log_level = 'INFO'
log_processor = dict(
    _scope_='mmaction', by_epoch=True, type='LogProcessor', window_size=20)
model = dict(
    backbone=dict(
        depth=50,
        fusion='learned',
        pretrained='timm/resnet50.a1_in1k',
        scales=(
            1,
            2,
            3,
        ),
        type='MSRFP3DResNet'),
    cls_head=dict(
        average_clips='prob',
        dropout_ratio=0.5,
        in_channels=2048,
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
optim_wrapper = dict(
    optimizer=dict(lr=0.0003, type='AdamW', weight_decay=0.05),
    paramwise_cfg=dict(custom_keys=dict(cls_head=dict(lr_mult=10))))
param_scheduler = [
    dict(by_epoch=False, end=20, start_factor=0.1, type='LinearLR'),
    dict(type='CosineAnnealingLR'),
]
resume = False
test_cfg = dict(type='TestLoop')
test_dataloader = dict(
    batch_size=1,
    dataset=dict(
        ann_file=
        '/data/figures/prepared_full/prepared_full_val_list_videos.txt',
        data_prefix=dict(video='/data/figures/videos'),
        metainfo=dict(classes=(
            'crouch',
            'kick',
        )),
        pipeline=[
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
        ],
        test_mode=True,
        type='VideoListDataset'),
    num_workers=4,
    sampler=dict(shuffle=False, type='DefaultSampler'))
test_evaluator = dict(type='AccMetric')
train_cfg = dict(max_epochs=20, type='EpochBasedTrainLoop', val_interval=1)
train_dataloader = dict(
    batch_size=12,
    dataset=dict(
        ann_file=
        '/data/figures/prepared_full/prepared_full_train_list_videos.txt',
        data_prefix=dict(video='/data/figures/videos'),
        metainfo=dict(classes=(
            'crouch',
            'kick',
        )),
        pipeline=[
            dict(type='VideoInit'),
            dict(clip_len=4, type='SegmentSampleFrames'),
            dict(type='VideoDecode'),
            dict(scale=(
                -1,
                256,
            ), type='Resize'),
            dict(size=224, type='RandomCrop'),
            dict(flip_ratio=0.5, type='Flip'),
            dict(type='FastColorJitter'),
            dict(input_format='NCTHW', type='FormatShape'),
            dict(type='PackActionInputs'),
        ],
        type='VideoListDataset'),
    num_workers=4,
    sampler=dict(shuffle=True, type='DefaultSampler'))
val_cfg = dict(type='ValLoop')
val_dataloader = dict(
    batch_size=12,
    dataset=dict(
        ann_file=
        '/data/figures/prepared_full/prepared_full_val_list_videos.txt',
        data_prefix=dict(video='/data/figures/videos'),
        metainfo=dict(classes=(
            'crouch',
            'kick',
        )),
        pipeline=[
            dict(type='VideoInit'),
            dict(clip_len=4, test_mode=True, type='SegmentSampleFrames'),
            dict(type='VideoDecode'),
            dict(scale=(
                -1,
                256,
            ), type='Resize'),
            dict(crop_size=224, type='CenterCrop'),
            dict(input_format='NCTHW', type='FormatShape'),
            dict(type='PackActionInputs'),
        ],
        test_mode=True,
        type='VideoListDataset'),
    num_workers=4,
    sampler=dict(shuffle=False, type='DefaultSampler'))
val_evaluator = dict(type='AccMetric')
vis_backends = [
    dict(_scope_='mmaction', type='LocalVisBackend'),
]
visualizer = dict(
    _scope_='mmaction',
    type='ActionVisualizer',
    vis_backends=[
        dict(type='LocalVisBackend'),
    ])
