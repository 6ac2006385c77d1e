"""The CPU fast path: Numba kernels move the data, and torch's matrix product does the rest.

Activations are float32 or bfloat16 tensors of shape (N, C, T, H, W), stored channels-last.
"""
