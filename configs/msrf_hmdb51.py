# MSRFNet on HMDB51 from scratch. For another split: --cfg-options split=2
_base_ = ['msrf_ucf101.py']

model = dict(cls_head=dict(num_classes=51))

videos = dict(video='data/hmdb51/videos')
train_list = dict(ann_file='data/hmdb51/hmdb51_train_split_1_videos.txt', data_prefix=videos)
test_list = dict(ann_file='data/hmdb51/hmdb51_val_split_1_videos.txt', data_prefix=videos)
train_dataloader = dict(dataset=train_list)
val_dataloader = dict(dataset=test_list)
test_dataloader = dict(dataset=test_list)
