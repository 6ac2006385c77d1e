# The recipe for recordings with skeletons. See docs/detect.md.
_base_ = ['dinov2_two_stream.py']

model = dict(cls_head=dict(multi_class=True))

pipeline = _base_.pipeline
pipeline[1] = dict(type='SnippetSampleFrames', snippets=7)
recordings = dict(
    type='RecordingDataset',
    ann_file='data/recordings/spans.csv',
    data_prefix=dict(video='data/recordings/videos'),
    skeletons='data/recordings/skeletons.pkl',
    multi_class=True,
    num_classes=101,
    pipeline=pipeline,
)
# The parts of a recording differ in length, so they cannot share a batch.
train_dataloader = dict(batch_size=1, dataset=recordings)
val_dataloader = dict(batch_size=1, dataset=recordings)
test_dataloader = dict(batch_size=1, dataset=recordings)
val_evaluator = dict(type='EventMetric')
test_evaluator = dict(type='EventMetric')
