# The two-stream network on HMDB51. For another split: --cfg-options split=2
_base_ = ['two_stream_ucf101.py']

model = dict(cls_head=dict(num_classes=51))

videos = dict(data_prefix=dict(video='data/hmdb51/videos'), skeletons='data/skeleton/hmdb51_2d.pkl')
train_dataloader = dict(
    dataset=dict(videos, ann_file='data/hmdb51/hmdb51_train_split_1_videos.txt')
)
val_dataloader = dict(dataset=dict(videos, ann_file='data/hmdb51/hmdb51_val_split_1_videos.txt'))
test_dataloader = val_dataloader
