# The paper's baseline, P3D ResNet-50. In any other config: --cfg-options model.backbone.scales=1
_base_ = ['msrf_k400.py']

model = dict(backbone=dict(scales=(1,)))
