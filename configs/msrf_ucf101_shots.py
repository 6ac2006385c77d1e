# MSRFNet on UCF101 with the two-stream paper's sampling. To analyse the videos ahead of training:
#   msrf shots data/ucf101/ucf101_train_split_1_videos.txt --videos data/ucf101/videos
_base_ = ['msrf_ucf101.py']

train_pipeline = _base_.train_pipeline
val_pipeline = _base_.val_pipeline
test_pipeline = _base_.test_pipeline
train_pipeline[1] = dict(type='ShotEntropySampleFrames', clip_len=4, weighting='entropy')
val_pipeline[1] = dict(train_pipeline[1], test_mode=True)
test_pipeline[1] = dict(train_pipeline[1], test_mode=True)

train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(pipeline=val_pipeline))
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
