# MSRFNet on UCF101, fine-tuned from the result of msrf_k400.py with frozen BatchNorm.
_base_ = ['msrf_ucf101.py']

load_from = 'work_dirs/msrf_k400/epoch_100.pth'
model = dict(backbone=dict(norm_eval=True, norm_cfg=dict(type='BN3d', requires_grad=False)))

train_cfg = dict(max_epochs=20)
param_scheduler = [dict(type='MultiStepLR', milestones=[10, 15], gamma=0.1)]
