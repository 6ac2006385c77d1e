# Both papers: MSRFNet from ImageNet on RGB, beside a narrow dilated stream on centred skeletons,
# with shot-aware sampling. Neither paper has this run, and it is not tuned.
_base_ = ['two_stream_ucf101.py']

model = dict(
    backbone=dict(
        rgb=dict(type='MSRFP3DResNet', depth=50, pretrained='timm/resnet50.a1_in1k'),
        skeleton=dict(widths=(16, 32, 64, 64, 64, 128, 128), dilations=[(1, 2, 2)] * 7),
    ),
    cls_head=dict(in_channels=(2048, 128)),
)

train_pipeline = [
    dict(type='VideoInit'),
    dict(type='ShotEntropySampleFrames', clip_len=8),
    dict(type='VideoDecode'),
    dict(type='LoadSkeleton'),
    dict(type='Resize', scale=(-1, 256)),
    dict(type='RandomCrop', size=224),
    dict(type='Flip', flip_ratio=0.5),
    dict(type='FastColorJitter'),
    dict(type='RenderSkeleton', centred=True, thickness=4),
    dict(type='FormatShape', input_format='NCTHW'),
    dict(type='PackActionInputs'),
]
test_pipeline = [
    dict(type='VideoInit'),
    dict(type='ShotEntropySampleFrames', clip_len=8, test_mode=True),
    *train_pipeline[2:5],
    dict(type='CenterCrop', crop_size=224),
    *train_pipeline[8:],
]
train_dataloader = dict(batch_size=12, dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(batch_size=12, dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader

# MSRFNet's schedule: 16,000 steps of 24 clips are 40 epochs of UCF101.
train_cfg = dict(max_iters=16000)
optim_wrapper = dict(optimizer=dict(lr=0.01, weight_decay=1e-4))
param_scheduler = [dict(type='MultiStepLR', by_epoch=False, milestones=[8000, 12000], gamma=0.1)]
auto_scale_lr = dict(base_batch_size=24)
