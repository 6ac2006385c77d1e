# The two-stream network on Kinetics-400. Its paper has no such run; this keeps the UCF101 recipe.
_base_ = ['two_stream_ucf101.py']

official_splits = (1,)
model = dict(cls_head=dict(num_classes=400))

train_dataloader = dict(
    dataset=dict(
        ann_file='data/kinetics400/kinetics400_train_list_videos.txt',
        data_prefix=dict(video='data/kinetics400/videos_train'),
        skeletons='data/skeleton/k400_2d.pkl',
    )
)
val_dataloader = dict(
    dataset=dict(
        ann_file='data/kinetics400/kinetics400_val_list_videos.txt',
        data_prefix=dict(video='data/kinetics400/videos_val'),
        skeletons='data/skeleton/k400_2d.pkl',
    )
)
test_dataloader = val_dataloader
