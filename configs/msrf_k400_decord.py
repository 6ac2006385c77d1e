# The same recipe with decord as the reader: every later step works after `DecordInit` too.
# It is slower, and misnumbers the frames of some files (docs/video.md).
_base_ = ['msrf_k400.py']

train_pipeline = [dict(type='DecordInit'), *_base_.train_pipeline[1:]]
val_pipeline = [dict(type='DecordInit'), *_base_.val_pipeline[1:]]
test_pipeline = [dict(type='DecordInit'), *_base_.test_pipeline[1:]]

train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(pipeline=val_pipeline))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
