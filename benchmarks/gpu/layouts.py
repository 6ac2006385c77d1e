"""List the operators that copy a backbone's activations out of channels-last. Needs no GPU.

python -m benchmarks.gpu.layouts

Each pass should show one `clone`, for the features, and otherwise only views, and with cuDNN
the products of the kernel and the scale weights.
"""

from collections import Counter
from typing import Any
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from msrf_mmaction.models import Dilated3D, MSRFP3DResNet, multi_scale_conv
from msrf_mmaction.ops import dispatch

from .interpreter import interpreted_gpu
from .setting import TINY

LAST = torch.channels_last_3d


class LayoutChanges(TorchDispatchMode):
    """Counts the operators that copy a 5D tensor, or see one that is not channels-last."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[str] = Counter()

    def __torch_dispatch__(self, operator: Any, types: Any, args: Any, kwargs: Any = None) -> Any:
        name, result = operator.overloadpacket.__name__, operator(*args, **kwargs or {})
        if name.startswith('convolution'):
            # cuDNN keeps the layout of its input, and the CPU's small kernels do not.
            result = tree_map_only(torch.Tensor, lambda t: t.contiguous(memory_format=LAST), result)
        tensors = [t for t in tree_leaves((args, result)) if getattr(t, 'ndim', 0) == 5]
        if any(
            name in ('clone', 'copy_') or not t.is_contiguous(memory_format=LAST) for t in tensors
        ):
            self.counts[name] += 1
        return result


@interpreted_gpu()
@mock.patch.object(dispatch, '_is_ordinary', torch.is_tensor)  # take the kernel despite the counter
@mock.patch.object(multi_scale_conv, 'is_in_torch_dispatch_mode', bool)
def main() -> None:
    networks = {
        'cuDNN': MSRFP3DResNet(**TINY.options['msrf'], fast=False),
        'Triton': MSRFP3DResNet(**TINY.options['msrf']),
        'Dilated3D': Dilated3D(widths=(4,) * 7),
    }
    for name, network in networks.items():
        frames, side = (9, 33) if name == 'Dilated3D' else (2, 14)
        clips = torch.randn(2, 3, frames, side, side).to(memory_format=LAST)
        with LayoutChanges() as forward:
            features = network(clips)
        grad = torch.randn(features.shape)
        with LayoutChanges() as backward:
            features.backward(grad)
        print(f'{name}: forward {dict(forward.counts)}, backward {dict(backward.counts)}')


if __name__ == '__main__':
    main()
