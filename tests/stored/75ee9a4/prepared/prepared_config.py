# Written by `msrf prepare` from two_stream_small.py, whole, so that upgrades do not change it.
# Edit it freely: `msrf prepare` does not overwrite an edited file.
auto_scale_lr = dict(base_batch_size=8, enable=False)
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
        rgb=dict(
            depth=50,
            dilations=(
                1,
                1,
                1,
            ),
            frozen_stages=3,
            fusion='learned',
            inflate=(
                0,
                0,
                0,
            ),
            num_stages=3,
            out_indices=(2, ),
            pretrained='timm/resnet50.a1_in1k',
            scales=(
                1,
                2,
                3,
            ),
            spatial_strides=(
                1,
                2,
                2,
            ),
            temporal_strides=(
                1,
                1,
                1,
            ),
            type='MSRFP3DResNet'),
        shrink_skeleton=2,
        skeleton=dict(
            depth=18,
            dilations=(
                1,
                1,
                1,
            ),
            frozen_stages=-1,
            fusion='learned',
            inflate=(
                0,
                0,
                0,
            ),
            num_stages=3,
            out_indices=(2, ),
            pretrained='timm/resnet18.a1_in1k',
            scales=(
                1,
                2,
                3,
            ),
            spatial_strides=(
                1,
                2,
                2,
            ),
            temporal_strides=(
                1,
                1,
                1,
            ),
            type='MSRFP3DResNet'),
        type='TwoStreamDilated3D'),
    cls_head=dict(
        average_clips='prob',
        dropout_ratio=0.3,
        in_channels=(
            1024,
            256,
        ),
        init_std=0,
        label_smooth_eps=0.1,
        num_classes=2,
        pooling='motion',
        type='TwoStreamHead'),
    data_preprocessor=dict(
        format_shape='NCTHW',
        mean=[
            123.675,
            116.28,
            103.53,
            0,
            0,
            0,
        ],
        std=[
            58.395,
            57.12,
            57.375,
            64,
            64,
            64,
        ],
        type='ClipPreprocessor'),
    type='Recognizer3D')
optim_wrapper = dict(
    optimizer=dict(lr=0.002, type='AdamW', weight_decay=0.05),
    paramwise_cfg=dict(
        custom_keys=dict({
            'backbone.skeleton': dict(lr_mult=0.5),
            'fc_cls.skeleton': dict(lr_mult=1.5)
        })))
param_scheduler = [
    dict(by_epoch=False, end=20, start_factor=0.1, type='LinearLR'),
    dict(type='CosineAnnealingLR'),
]
resume = False
speed = dict(bf16=True, fused_optimizer=True)
test_cfg = dict(type='TestLoop')
test_dataloader = dict(
    batch_size=1,
    dataset=dict(
        ann_file='/data/figures/prepared/prepared_val_list_videos.txt',
        data_prefix=dict(video='/data/figures/videos'),
        metainfo=dict(classes=(
            'crouch',
            'kick',
        )),
        pipeline=[
            dict(type='VideoInit'),
            dict(
                clip_len=8,
                num_clips=2,
                test_mode=True,
                type='SegmentSampleFrames'),
            dict(type='VideoDecode'),
            dict(type='LoadSkeleton'),
            dict(scale=(
                -1,
                160,
            ), type='Resize'),
            dict(centred=True, thickness=5, type='RenderSkeleton'),
            dict(crop_size=160, type='ThreeCrop'),
            dict(input_format='NCTHW', type='FormatShape'),
            dict(type='PackActionInputs'),
        ],
        skeletons='/data/figures/skeletons.pkl',
        test_mode=True,
        type='VideoListDataset'),
    num_workers=4,
    sampler=dict(shuffle=False, type='DefaultSampler'))
test_evaluator = dict(type='TwoStreamAccMetric')
train_cfg = dict(max_epochs=12, type='EpochBasedTrainLoop', val_interval=6)
train_dataloader = dict(
    batch_size=8,
    dataset=dict(
        ann_file='/data/figures/prepared/prepared_train_list_videos.txt',
        data_prefix=dict(video='/data/figures/videos'),
        metainfo=dict(classes=(
            'crouch',
            'kick',
        )),
        pipeline=[
            dict(type='VideoInit'),
            dict(clip_len=8, type='SegmentSampleFrames'),
            dict(type='VideoDecode'),
            dict(type='LoadSkeleton'),
            dict(area_range=(
                0.4,
                1.0,
            ), type='RandomResizedCrop'),
            dict(keep_ratio=False, scale=(
                160,
                160,
            ), type='Resize'),
            dict(flip_ratio=0.5, type='Flip'),
            dict(centred=True, thickness=5, type='RenderSkeleton'),
            dict(input_format='NCTHW', type='FormatShape'),
            dict(type='PackActionInputs'),
        ],
        skeletons='/data/figures/skeletons.pkl',
        type='VideoListDataset'),
    num_workers=4,
    sampler=dict(shuffle=True, type='DefaultSampler'))
val_cfg = dict(type='ValLoop')
val_dataloader = dict(
    batch_size=4,
    dataset=dict(
        ann_file='/data/figures/prepared/prepared_val_list_videos.txt',
        data_prefix=dict(video='/data/figures/videos'),
        metainfo=dict(classes=(
            'crouch',
            'kick',
        )),
        pipeline=[
            dict(type='VideoInit'),
            dict(
                clip_len=8,
                num_clips=2,
                test_mode=True,
                type='SegmentSampleFrames'),
            dict(type='VideoDecode'),
            dict(type='LoadSkeleton'),
            dict(scale=(
                -1,
                160,
            ), type='Resize'),
            dict(crop_size=160, type='CenterCrop'),
            dict(centred=True, thickness=5, type='RenderSkeleton'),
            dict(input_format='NCTHW', type='FormatShape'),
            dict(type='PackActionInputs'),
        ],
        skeletons='/data/figures/skeletons.pkl',
        test_mode=True,
        type='VideoListDataset'),
    num_workers=4,
    sampler=dict(shuffle=False, type='DefaultSampler'))
val_evaluator = dict(type='TwoStreamAccMetric')
vis_backends = [
    dict(_scope_='mmaction', type='LocalVisBackend'),
]
visualizer = dict(
    _scope_='mmaction',
    type='ActionVisualizer',
    vis_backends=[
        dict(type='LocalVisBackend'),
    ])
