"""The one place that picks a path: our CPU kernels, our Triton kernel, or torch's operators."""

from torch import Tensor

from .cpu import convolution as cpu_convolution
from .definition import Geometry, convolve_per_scale


def convolve(x: Tensor, weight: Tensor, scale_weights: Tensor | None, geometry: Geometry) -> Tensor:
    """Compute `convolve_per_scale` on the fastest path that is verified for these inputs.

    Whatever the fast paths do not accept, such as a grouped convolution, goes to the definition.
    """
    if uses_cpu_kernels(x, weight):
        return cpu_convolution.convolve(x, weight, scale_weights, geometry)
    return convolve_per_scale(x, weight, scale_weights, geometry)


def uses_cpu_kernels(x: Tensor, weight: Tensor | None = None) -> bool:
    """Whether the kernels in `ops.cpu` may run on `x`. Ask before every call into that folder."""
    return cpu_convolution.accepts(x, weight)
