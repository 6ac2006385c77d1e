"""The folded convolution in Triton. Only `convolution` can be imported where Triton is missing."""
