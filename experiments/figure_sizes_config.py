# The demo's network on what figure_sizes.py writes.
_base_ = ['../configs/msrf_demo.py']

test_pipeline = _base_.test_pipeline
test_pipeline[1].num_clips = 1
train_dataloader = dict(dataset=dict(data_root='data/figure_sizes'))
test_dataloader = dict(
    dataset=dict(data_root='data/figure_sizes', ann_file='test_21.txt', pipeline=test_pipeline)
)
train_cfg = dict(max_epochs=10)
optim_wrapper = dict(type='AmpOptimWrapper', dtype='bfloat16')
default_hooks = dict(checkpoint=dict(interval=10))
