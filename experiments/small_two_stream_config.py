# The two-stream network, reduced until one core trains it on the ten classes in minutes.
_base_ = ['../configs/two_stream_ucf101.py']

model = dict(
    backbone=dict(widths=(8, 16, 32, 32, 32, 64, 64), dilations=[(1, 2, 2)] * 5 + [1] * 2),
    cls_head=dict(in_channels=64, num_classes=10, dropout_ratio=0.2),
)

train_pipeline, test_pipeline = _base_.train_pipeline, _base_.test_pipeline
for steps in (train_pipeline, test_pipeline):
    steps[1].clip_len = 8
    steps[4].scale = (-1, 64)
    steps[-3].centred = True
train_pipeline[5].size = test_pipeline[5].crop_size = 56
del steps

videos = dict(data_root='data/ten_classes', data_prefix=dict(video='plain'), skeletons='plain.pkl')
train_dataloader = dict(
    batch_size=8,
    num_workers=0,
    dataset=dict(videos, ann_file='train_split_1.txt', pipeline=train_pipeline),
)
val_dataloader = dict(
    num_workers=0, dataset=dict(videos, ann_file='val_split_1.txt', pipeline=test_pipeline)
)
test_dataloader = val_dataloader
train_cfg = dict(max_iters=450, val_interval=450)
optim_wrapper = dict(
    type='AmpOptimWrapper',
    dtype='bfloat16',
    optimizer=dict(_delete_=True, type='AdamW', weight_decay=0.05),
)
param_scheduler = [dict(type='OneCycleLR', eta_max=0.005, pct_start=0.15, by_epoch=False)]
