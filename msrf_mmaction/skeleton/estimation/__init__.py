"""Estimating poses. Only `onnx_models` and `mmpose_models` import the optional libraries."""
