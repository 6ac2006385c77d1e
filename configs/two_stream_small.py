# The recipe for a small dataset with skeletons. See docs/small-datasets.md.
_base_ = ['msrf_small.py']

model = dict(
    backbone=dict(
        _delete_=True,
        type='TwoStreamDilated3D',
        rgb=_base_.model.backbone,
        skeleton=dict(
            _base_.model.backbone, depth=18, pretrained='timm/resnet18.a1_in1k', frozen_stages=-1
        ),
        shrink_skeleton=2,
    ),
    cls_head=dict(type='TwoStreamHead', pooling='motion', in_channels=(1024, 256)),
    data_preprocessor=dict(
        mean=[123.675, 116.28, 103.53, 0, 0, 0], std=[58.395, 57.12, 57.375, 64, 64, 64]
    ),
)

train_pipeline = _base_.train_pipeline
val_pipeline = _base_.val_pipeline
test_pipeline = _base_.test_pipeline
for steps, drawn_at in ((train_pipeline, 7), (val_pipeline, 6), (test_pipeline, 5)):
    steps.insert(3, dict(type='LoadSkeleton'))
    steps.insert(drawn_at, dict(type='RenderSkeleton', centred=True, thickness=5))
del steps, drawn_at

skeletons = 'data/skeleton/ucf101_2d.pkl'
train_dataloader = dict(dataset=dict(skeletons=skeletons, pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(skeletons=skeletons, pipeline=val_pipeline))
test_dataloader = dict(dataset=dict(skeletons=skeletons, pipeline=test_pipeline))

optim_wrapper = dict(
    paramwise_cfg=dict(
        custom_keys={'backbone.skeleton': dict(lr_mult=0.5), 'fc_cls.skeleton': dict(lr_mult=1.5)}
    )
)
val_evaluator = dict(type='TwoStreamAccMetric')
test_evaluator = dict(type='TwoStreamAccMetric')
