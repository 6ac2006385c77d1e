# MSRFNet on UCF101 from scratch. For another split: --cfg-options split=2
_base_ = ['msrf_k400.py']

split = 1
official_splits = (1, 2, 3)
model = dict(cls_head=dict(num_classes=101))

videos = dict(video='data/ucf101/videos')
train_list = dict(ann_file='data/ucf101/ucf101_train_split_1_videos.txt', data_prefix=videos)
test_list = dict(ann_file='data/ucf101/ucf101_val_split_1_videos.txt', data_prefix=videos)
train_dataloader = dict(dataset=train_list)
val_dataloader = dict(dataset=test_list)
test_dataloader = dict(dataset=test_list)

train_cfg = dict(max_epochs=40)
param_scheduler = [dict(type='MultiStepLR', milestones=[20, 30], gamma=0.1)]
