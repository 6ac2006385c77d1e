# The paper's recipe in bfloat16, with a fused optimiser and, on a GPU, a compiled backbone.
_base_ = ['msrf_k400.py', '_base_/fast.py']

env_cfg = dict(cudnn_benchmark=True)
