# MSRFNet on Kinetics-400, starting from exactly what the zoo's SlowOnly (4x16, ResNet-50) computes.
# The paper has no such run: the short schedule and low rate are a starting point, not a tuned one.
_base_ = ['msrf_k400.py']

load_from = 'https://download.openmmlab.com/mmaction/v1.0/recognition/slowonly/slowonly_r50_8xb16-4x16x1-256e_kinetics400-rgb/slowonly_r50_4x16x1_256e_8xb16_kinetics400-rgb_20220901-f6a40d08.pth'

train_cfg = dict(max_epochs=20)
optim_wrapper = dict(optimizer=dict(lr=0.001))
param_scheduler = [dict(type='MultiStepLR', milestones=[10, 15], gamma=0.1)]
