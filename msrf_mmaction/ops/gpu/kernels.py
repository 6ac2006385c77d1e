# mypy: disable-error-code="no-untyped-def, annotation-unchecked"
# Triton reads annotations as its own types, so only compile-time arguments have one.
"""The multi-scale convolution and its gradients as implicit matrix products.

Tensors are dense and channels-last: an activation has a row per pixel, and a kernel is
(out channels, TIME_TAPS, 3, 3, in channels). `mix` is the (scales, in channels) matrix of
scale weights, or None. SIZE, OUT_SIZE and STRIDE are (time, height, width). INDEX is the integer
type of offsets. The number of pixels is the only size not compiled in, so all batch sizes share
a binary. A tap is a position in the kernel, and a line is a row of pixels in a frame.

No two programs write to one address, so results do not depend on their order.
"""

import triton
import triton.language as tl


@triton.jit
def _position(pixel, pixels, SIZE: tl.constexpr):
    """Return each pixel's clip, frame, line and column. Indices past the end are clamped."""
    pixel = tl.maximum(tl.minimum(pixel, pixels - 1), 0)  # a known sign makes division faster
    line = pixel // SIZE[2]
    frame = line // SIZE[1]
    h = (line % SIZE[1]).to(tl.int32)
    return frame // SIZE[0], (frame % SIZE[0]).to(tl.int32), h, (pixel % SIZE[2]).to(tl.int32)


@triton.jit
def _strided(position, STRIDE: tl.constexpr):
    clip, t, h, w = position
    return clip, t * STRIDE[0], h * STRIDE[1], w * STRIDE[2]


@triton.jit
def _pixel(position, SIZE: tl.constexpr):
    clip, t, h, w = position
    return ((clip * SIZE[0] + t) * SIZE[1] + h) * SIZE[2] + w


@triton.jit
def _below(start, BLOCK: tl.constexpr, COUNT: tl.constexpr):
    """A block of indices and its mask, which is constant if BLOCK divides COUNT."""
    index = start + tl.arange(0, BLOCK)
    return index, (index < COUNT) | (COUNT % BLOCK == 0)


@triton.jit
def _within(coordinate, LENGTH: tl.constexpr):
    return coordinate.to(tl.uint32) < LENGTH  # a negative one wraps around


@triton.jit
def _load_shifted(source, position, shift, channels, SIZE: tl.constexpr, CHANNELS: tl.constexpr):
    """Load a (pixels, channels) tile at `position` + `shift`, with zeros outside the clip."""
    clip, t, h, w = position
    dt, dh, dw = shift
    channel, is_channel = channels
    inside = _within(t + dt, SIZE[0]) & _within(h + dh, SIZE[1]) & _within(w + dw, SIZE[2])
    # Kept apart from the shift, the rows' addresses are computed once for all taps.
    rows = source + _pixel(position, SIZE)[:, None] * CHANNELS
    offset = ((tl.cast(dt, clip.dtype) * SIZE[1] + dh) * SIZE[2] + dw) * CHANNELS + channel
    return tl.load(rows + offset[None, :], inside[:, None] & is_channel[None, :], other=0.0)


@triton.jit
def _scale_weights(mix, scale, channels, CHANNELS: tl.constexpr):
    channel, is_channel = channels
    return tl.load(mix + scale * CHANNELS + channel[None, :], is_channel[None, :], other=0.0)


@triton.jit
def _finished(tile):
    """Make the compiler compute `tile` in the registers that its terms were loaded into.

    It would otherwise pass each term through shared memory, with two barriers apiece.
    """
    pack: tl.constexpr = 32 // tile.dtype.primitive_bitwidth
    return tl.inline_asm_elementwise('mov.b32 $0, $1;', '=r,r', [tile], tile.dtype, False, pack)


@triton.jit
def _fold(
    x, mix, position, tap, channels,
    SIZE: tl.constexpr, CHANNELS: tl.constexpr, DILATIONS: tl.constexpr,
):  # fmt: skip
    """One tap's weighted sum over the scales. It keeps the dtype of `x`: 16-bit adds are faster."""
    dt, i, j = tap
    for scale in tl.static_range(len(DILATIONS)):
        shift = (dt, i * DILATIONS[scale], j * DILATIONS[scale])
        tile = _load_shifted(x, position, shift, channels, SIZE, CHANNELS)
        if mix is not None:
            tile *= _scale_weights(mix, scale, channels, CHANNELS)
        if scale == 0:
            folded = tile
        else:
            folded += tile
    return _finished(folded)


@triton.jit
def _load_weights(weight, tap, inner, outer, TAPS: tl.constexpr, INNER: tl.constexpr):
    """One tap's (inner, outer) tile of an (outer, TAPS, INNER) kernel."""
    offset = outer[0][None, :] * (TAPS * INNER) + (tap * INNER + inner[0][:, None])
    return tl.load(weight + offset, inner[1][:, None] & outer[1][None, :], other=0.0)


@triton.jit(do_not_specialize=['pixels'])
def folded_product(
    x, weight, mix, out, pixels,
    SIZE: tl.constexpr, OUT_SIZE: tl.constexpr, STRIDE: tl.constexpr,
    CHANNELS: tl.constexpr, OUT_CHANNELS: tl.constexpr,
    DILATIONS: tl.constexpr, TIME_TAPS: tl.constexpr, TIME_DILATION: tl.constexpr,
    INDEX: tl.constexpr, PRECISION: tl.constexpr,
    PIXELS: tl.constexpr, INS: tl.constexpr, OUTS: tl.constexpr,
):  # fmt: skip
    """A program writes PIXELS x OUTS of the output, and takes INS input channels a step."""
    blocks: tl.constexpr = (OUT_CHANNELS + OUTS - 1) // OUTS
    chunks: tl.constexpr = (CHANNELS + INS - 1) // INS
    program = tl.program_id(0)
    pixel = (program // blocks).to(INDEX) * PIXELS + tl.arange(0, PIXELS)
    outs = _below(program % blocks * OUTS, OUTS, OUT_CHANNELS)
    position = _strided(_position(pixel, pixels, OUT_SIZE), STRIDE)
    total = tl.zeros((PIXELS, OUTS), tl.float32)

    # All scales put the centre tap on one pixel, so it takes one load.
    for step in range(TIME_TAPS * chunks):
        time_tap = step // chunks % TIME_TAPS  # the remainder makes it a constant for one tap
        ins = _below(step % chunks * INS, INS, CHANNELS)
        dt = (time_tap - TIME_TAPS // 2) * TIME_DILATION
        tile = _load_shifted(x, position, (dt, 0, 0), ins, SIZE, CHANNELS)
        share = tl.zeros((1, INS), tl.float32)
        for scale in tl.static_range(len(DILATIONS)):
            share += 1.0 if mix is None else _scale_weights(mix, scale, ins, CHANNELS)
        weights = _load_weights(weight, time_tap * 9 + 4, ins, outs, TIME_TAPS * 9, CHANNELS)
        folded = _finished(tile * share.to(tile.dtype))
        total = tl.dot(folded, weights, total, input_precision=PRECISION)

    # Taps are the innermost loop, so that neighbouring taps find their pixels in the cache.
    for step in range(TIME_TAPS * chunks * 8):
        time_tap = step // (8 * chunks) % TIME_TAPS
        ins = _below(step // 8 % chunks * INS, INS, CHANNELS)
        side = step % 8 + step % 8 // 4
        tap = ((time_tap - TIME_TAPS // 2) * TIME_DILATION, side // 3 - 1, side % 3 - 1)
        weights = _load_weights(weight, time_tap * 9 + side, ins, outs, TIME_TAPS * 9, CHANNELS)
        folded = _fold(x, mix, position, tap, ins, SIZE, CHANNELS, DILATIONS)
        total = tl.dot(folded, weights, total, input_precision=PRECISION)

    target = out + pixel[:, None] * OUT_CHANNELS + outs[0][None, :]
    tl.store(target, total.to(out.dtype.element_ty), (pixel < pixels)[:, None] & outs[1][None, :])


@triton.jit
def _reaching_taps(phase, dilation, TAPS: tl.constexpr, STRIDE: tl.constexpr):
    """The first, the spacing and the number of an axis's taps that read inputs of this phase."""
    first, last, count = TAPS, 0, 0
    for tap in tl.static_range(TAPS):
        reaches = (phase - (tap - TAPS // 2) * dilation) % STRIDE == 0
        first = tl.where(reaches, tl.minimum(first, tap), first)
        last = tl.where(reaches, tap, last)
        count += tl.where(reaches, 1, 0)
    return first, (last - first) // tl.maximum(count - 1, 1), count


@triton.jit(do_not_specialize=['pixels'])
def input_gradient(
    grad, transposed_weight, mix, x, grad_x, grad_mix_parts, pixels,
    SIZE: tl.constexpr, OUT_SIZE: tl.constexpr, STRIDE: tl.constexpr,
    CHANNELS: tl.constexpr, OUT_CHANNELS: tl.constexpr,
    DILATIONS: tl.constexpr, TIME_TAPS: tl.constexpr, TIME_DILATION: tl.constexpr,
    INDEX: tl.constexpr, PRECISION: tl.constexpr,
    PIXELS: tl.constexpr, INS: tl.constexpr, OUTS: tl.constexpr,
):  # fmt: skip
    """A program writes PIXELS x INS of the input's gradient, and a partial gradient of `mix`.

    Each scale needs its own matrix product, because the scale weights multiply its columns. That
    product times `x` is the scale weights' gradient. All pixels of a program have the same phase
    (position modulo the stride), so the same taps read them all and no zeros are multiplied.

    With OUTS zero, `grad` has been multiplied already, once for all scales: it has CHANNELS
    channels for each tap, and is only gathered.
    """
    blocks: tl.constexpr = (CHANNELS + INS - 1) // INS
    chunks: tl.constexpr = 1 if OUTS == 0 else (OUT_CHANNELS + OUTS - 1) // OUTS
    taps: tl.constexpr = TIME_TAPS * 9
    phases: tl.constexpr = STRIDE[0] * STRIDE[1] * STRIDE[2]
    part = tl.program_id(0) // blocks
    ins = _below(tl.program_id(0) % blocks * INS, INS, CHANNELS)
    phase_t = part // (STRIDE[1] * STRIDE[2]) % STRIDE[0]
    phase_h = part // STRIDE[2] % STRIDE[1]
    phase_w = part % STRIDE[2]
    pixel = (part // phases).to(INDEX) * PIXELS + tl.arange(0, PIXELS)
    position = _position(pixel, pixels, OUT_SIZE)
    clip, t, h, w = _strided(position, STRIDE)
    t, h, w = t + phase_t, h + phase_h, w + phase_w
    own = _pixel((clip, t, h, w), SIZE)[:, None] * CHANNELS + ins[0][None, :]
    is_pixel = (pixel < pixels) & (t < SIZE[0]) & (h < SIZE[1]) & (w < SIZE[2])
    is_own = is_pixel[:, None] & ins[1][None, :]
    first_t, gap_t, count_t = _reaching_taps(phase_t, TIME_DILATION, TIME_TAPS, STRIDE[0])
    total = tl.zeros((PIXELS, INS), tl.float32)

    for scale in range(len(DILATIONS)):
        dilation = 0
        for known in tl.static_range(len(DILATIONS)):
            dilation = tl.where(scale == known, DILATIONS[known], dilation)
        first_h, gap_h, count_h = _reaching_taps(phase_h, dilation, 3, STRIDE[1])
        first_w, gap_w, count_w = _reaching_taps(phase_w, dilation, 3, STRIDE[2])
        product = total if mix is None else tl.zeros((PIXELS, INS), tl.float32)
        steps = count_t * count_h * count_w * chunks
        # A pipelined loop computes its first addresses even if it has no steps.
        count_h, count_w = tl.maximum(count_h, 1), tl.maximum(count_w, 1)
        for step in range(steps):
            nth = step // chunks
            k = first_t + nth // count_w // count_h * gap_t
            i = first_h + nth // count_w % count_h * gap_h
            j = first_w + nth % count_w * gap_w
            tap = k * 9 + i * 3 + j
            shift = (
                (phase_t - (k - TIME_TAPS // 2) * TIME_DILATION) // STRIDE[0],
                (phase_h - (i - 1) * dilation) // STRIDE[1],
                (phase_w - (j - 1) * dilation) // STRIDE[2],
            )
            if OUTS == 0:
                terms = (tap * CHANNELS + ins[0], ins[1])
                product += _load_shifted(grad, position, shift, terms, OUT_SIZE, taps * CHANNELS)
            else:
                outs = _below(step % chunks * OUTS, OUTS, OUT_CHANNELS)
                tile = _load_shifted(grad, position, shift, outs, OUT_SIZE, OUT_CHANNELS)
                weights = _load_weights(transposed_weight, tap, outs, ins, taps, OUT_CHANNELS)
                product = tl.dot(tile, weights, product, input_precision=PRECISION)
        if mix is None:
            total = product
        else:
            total += product * _scale_weights(mix, scale, ins, CHANNELS)
            moment = tl.sum(product * tl.load(x + own, is_own, other=0.0).to(tl.float32), 0)
            row = part.to(tl.int64) * len(DILATIONS) + scale
            tl.store(grad_mix_parts + row * CHANNELS + ins[0], moment, ins[1])

    tl.store(grad_x + own, total.to(grad_x.dtype.element_ty), is_own)


@triton.jit(do_not_specialize=['pixels', 'steps'])
def weight_gradient(
    grad, x, mix, grad_weight_parts, pixels, steps,
    SIZE: tl.constexpr, OUT_SIZE: tl.constexpr, STRIDE: tl.constexpr,
    CHANNELS: tl.constexpr, OUT_CHANNELS: tl.constexpr,
    DILATIONS: tl.constexpr, TIME_TAPS: tl.constexpr, TIME_DILATION: tl.constexpr,
    INDEX: tl.constexpr, PRECISION: tl.constexpr,
    PIXELS: tl.constexpr, INS: tl.constexpr, OUTS: tl.constexpr,
):  # fmt: skip
    """A program sums OUTS x INS of three adjacent taps, over `steps` blocks of PIXELS.

    The three taps share each tile of `grad`, and read the same lines of `x`.
    """
    lines: tl.constexpr = TIME_TAPS * 3
    in_blocks: tl.constexpr = (CHANNELS + INS - 1) // INS
    line, block, part = tl.program_id(0) % lines, tl.program_id(0) // lines, tl.program_id(1)
    ins = _below(block % in_blocks * INS, INS, CHANNELS)
    outs = _below(block // in_blocks * OUTS, OUTS, OUT_CHANNELS)
    dt, i = (line // 3 % TIME_TAPS - TIME_TAPS // 2) * TIME_DILATION, line % 3 - 1
    left = tl.zeros((OUTS, INS), tl.float32)
    middle = tl.zeros((OUTS, INS), tl.float32)
    right = tl.zeros((OUTS, INS), tl.float32)

    for step in range(steps):
        pixel = (part.to(INDEX) * steps + step) * PIXELS + tl.arange(0, PIXELS)
        position = _strided(_position(pixel, pixels, OUT_SIZE), STRIDE)
        source = grad + pixel[None, :] * OUT_CHANNELS + outs[0][:, None]
        tile = tl.load(source, (pixel < pixels)[None, :] & outs[1][:, None], other=0.0)
        on_left = _fold(x, mix, position, (dt, i, -1), ins, SIZE, CHANNELS, DILATIONS)
        in_middle = _fold(x, mix, position, (dt, i, 0), ins, SIZE, CHANNELS, DILATIONS)
        on_right = _fold(x, mix, position, (dt, i, 1), ins, SIZE, CHANNELS, DILATIONS)
        left = tl.dot(tile, on_left, left, input_precision=PRECISION)
        middle = tl.dot(tile, in_middle, middle, input_precision=PRECISION)
        right = tl.dot(tile, on_right, right, input_precision=PRECISION)

    row = (part.to(tl.int64) * OUT_CHANNELS + outs[0]) * lines + line
    target = grad_weight_parts + row[:, None] * (3 * CHANNELS) + ins[0][None, :]
    is_weight = outs[1][:, None] & ins[1][None, :]
    tl.store(target, left, is_weight)
    tl.store(target + CHANNELS, middle, is_weight)
    tl.store(target + 2 * CHANNELS, right, is_weight)
