# The settings that `msrf prepare` adds to a recipe to fine-tune from ImageNet on a large dataset.
model = dict(backbone=dict(pretrained='timm/resnet50.a1_in1k'))

train_cfg = dict(max_epochs=20)
optim_wrapper = dict(
    _delete_=True,
    optimizer=dict(type='AdamW', lr=3e-4, weight_decay=0.05),
    paramwise_cfg=dict(custom_keys=dict(cls_head=dict(lr_mult=10))),
)
param_scheduler = [
    dict(type='LinearLR', start_factor=0.1, by_epoch=False, end=20),
    dict(type='CosineAnnealingLR'),
]
