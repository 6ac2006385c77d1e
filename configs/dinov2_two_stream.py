# The recipe for a small dataset with skeletons. See docs/small-datasets.md.
_base_ = ['dinov2_small.py']

model = dict(cls_head=dict(joints=17))

pipeline = [
    dict(type='VideoInit'),
    dict(type='SnippetSampleFrames', snippets=8),
    dict(type='VideoDecode'),
    dict(type='LoadSkeleton'),
    dict(type='PackPoses', layout='coco'),
    dict(type='Resize', scale=(224, 168), keep_ratio=False, interpolation='area'),
    dict(type='FormatShape', input_format='NCTHW'),
    dict(type='PackActionInputs', algorithm_keys=('poses',)),
]
skeletons = 'data/skeleton/ucf101_2d.pkl'
train_dataloader = dict(dataset=dict(skeletons=skeletons, pipeline=pipeline))
val_dataloader = dict(dataset=dict(skeletons=skeletons, pipeline=pipeline))
test_dataloader = dict(dataset=dict(skeletons=skeletons, pipeline=pipeline))
