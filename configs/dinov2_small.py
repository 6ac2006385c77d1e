# The recipe for a small dataset, which `msrf prepare` proposes. See docs/small-datasets.md.
_base_ = ['mmaction::_base_/default_runtime.py']
custom_imports = dict(imports=['msrf_mmaction'])

model = dict(
    type='SnippetRecognizer',
    backbone=dict(
        type='SnippetBackbone',
        encoder=dict(type='TimmEncoder', name='vit_small_patch14_dinov2.lvd142m', size=(224, 168)),
    ),
    cls_head=dict(type='StatisticsHead', num_classes=101),
)

# One pipeline for training and testing, so that they share the cache.
pipeline = [
    dict(type='VideoInit'),
    dict(type='SnippetSampleFrames', snippets=8),
    dict(type='VideoDecode', size=(224, 168)),
    dict(type='FormatShape', input_format='NCTHW'),
    dict(type='PackActionInputs'),
]

split = 1
official_splits = (1, 2, 3)
train_dataloader = dict(
    batch_size=2,
    num_workers=2,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(
        type='VideoListDataset',
        ann_file='data/ucf101/ucf101_train_split_1_videos.txt',
        data_prefix=dict(video='data/ucf101/videos'),
        pipeline=pipeline,
    ),
)
val_dataloader = dict(
    train_dataloader,
    dataset=dict(
        train_dataloader['dataset'],
        ann_file='data/ucf101/ucf101_val_split_1_videos.txt',
        test_mode=True,
    ),
)
test_dataloader = val_dataloader

train_cfg = dict(type='FitHeadLoop')
optim_wrapper = dict(optimizer=dict(type='SGD', lr=0))  # never used, but mmengine requires one
val_cfg = dict(type='CachedValLoop')
test_cfg = dict(type='CachedTestLoop')
val_evaluator = dict(type='AccMetric')
test_evaluator = dict(type='AccMetric')
# There is one fit, so validation chooses nothing.
default_hooks = dict(
    checkpoint=dict(
        filename_tmpl='best_epoch_{}.pth',
        save_best=None,
        save_optimizer=False,
        save_param_scheduler=False,
    )
)
