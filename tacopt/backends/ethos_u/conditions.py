"""Vela's constraints that a pattern of tensors cannot state."""

import math
from itertools import combinations
from typing import Literal

from tacopt.analysis.tensors import is_fixed, likely_shape
from tacopt.analysis.windows import window_axes
from tacopt.dialects import dense_of, integers_of, is_absent, setting
from tacopt.dialects.shapes.rules import NotKnown, ShapeError
from tacopt.dialects.shapes.slicing import strided_axes
from tacopt.ir import DYNAMIC, Operation, Shape, Value

#: The longest stride that a window moves by in hardware, and the longest axes that Vela reduces.
WIDEST_STRIDE, LONGEST_MEAN, LONGEST_SEARCH = 3, 4096, 127
LONGEST_AXIS = 2**16


def _image(value: Value) -> Shape:
    """Vela sees the last four dimensions of every tensor as a batch of images."""
    return (1, 1, 1, 1, *likely_shape(value))[-4:]


def _tensors(op: Operation) -> list[Value]:
    return [value for value in (*op.operands, *op.results) if not is_absent(value)]


def only_batch_dynamic(op: Operation, applies: bool) -> str | None:
    """No dimension but the first is dynamic."""
    shapes = (value.type.shape or () for value in _tensors(op))
    is_dynamic = applies and any(DYNAMIC in shape[1:] for shape in shapes)
    return "a dimension other than the first is dynamic" if is_dynamic else None


def single_image(op: Operation, applies: bool) -> str | None:
    """The fourth dimension from the end of its first operand is 1, or missing."""
    batch = _image(op.operands[0])[0]
    return f"it has a batch of {batch}" if applies and batch > 1 else None


def same_quantization(op: Operation, positions: tuple[int, ...]) -> str | None:
    """The operands at these positions are quantized as its result is."""

    def steps(value: Value) -> object:
        found = value.type.quantization
        return found and (found.scales, found.zero_points)

    operands = (value for at, value in enumerate(op.operands) if at in positions)
    differs = any(steps(value) != steps(op.results[0]) for value in operands)
    return "an operand is not quantized as its result is" if differs else None


def max_operands(op: Operation, most: int) -> str | None:
    """It has no more operands."""
    return f"it has {len(op.operands)} operands, above {most}" if len(op.operands) > most else None


def max_weight_sum(op: Operation, most: int) -> str | None:
    """The magnitudes of the weights for one output channel add up to no more."""
    dense, quantization = dense_of(op.operands[1]), op.operands[1].type.quantization
    if not (dense and quantization and dense.type.shape and dense.type.size):
        return None
    axis = -1 if op.name == "tfl.depthwise_conv_2d" else 0
    if 255 * dense.type.size // dense.type.shape[axis] <= most:
        return None
    channels, zero = dense.array().swapaxes(0, axis), quantization.zero_points[0]
    stored = channels if quantization.storage.signed else channels.view("uint8")
    total = max(int(abs(each.astype(int) - zero).sum()) for each in stored)
    return f"the weights of a channel add up to {total}, above {most}" if total > most else None


def short_strides(op: Operation, unless: Literal["plain", "never"]) -> str | None:
    """No stride is above 3, unless this is `plain` and the op has no padding and no dilation."""
    axes = window_axes(op)
    if (stride := max((axis.stride for axis in axes), default=1)) <= WIDEST_STRIDE:
        return None
    if unless == "never":
        return f"it has a stride of {stride}, above {WIDEST_STRIDE}"
    is_plain = all(axis.dilation == 1 and not any(axis.margins) for axis in axes)
    return None if is_plain else f"it has a stride of {stride} together with padding or dilation"


def min_stride(op: Operation, least: int) -> str | None:
    """One of its strides is this long, or longer."""
    return (
        None if any(axis.stride >= least for axis in window_axes(op)) else "its strides are short"
    )


def small_window(op: Operation, padded: int) -> str | None:
    """It has at most 256 rows and 65,536 pixels; and if it is padded, no side above this."""
    if not (axes := window_axes(op)):
        return None
    rows, columns = (axis.taps for axis in axes)
    if max(rows, columns) > padded and any(any(axis.margins) for axis in axes):
        return f"its window of {rows}x{columns} is padded, and has a side above {padded}"
    is_large = rows > 256 or rows * columns > LONGEST_AXIS
    return f"its window of {rows}x{columns} is too large" if is_large else None


def stays_a_pad(op: Operation, applies: bool) -> str | None:
    """Vela does not fold it into a convolution whose stride is above 3."""
    amounts, element = integers_of(op.operands[1]) or [], op.result.type.quantization
    if not (applies and element) or len(amounts) != 8 or any(amounts[:2] + amounts[6:]):
        return None
    fillers = (int(dense.array().flat[0]) for dense in map(dense_of, op.operands[2:]) if dense)
    if any((filler - element.zero_points[0]) % 2**element.bits for filler in fillers):
        return None
    for user in op.result.users:
        axes = window_axes(user) if user.name == "tfl.conv_2d" else []
        sides = list(zip(axes, amounts[2::2], amounts[3::2]))
        fits = all(max(before, after) < axis.taps for axis, before, after in sides)
        is_read = any(before or after > (a.size - a.taps) % a.stride for a, before, after in sides)
        if fits and is_read and short_strides(user, "never") and not short_strides(user, "plain"):
            return "Vela folds it into a convolution with a stride above 3, and then fails"
    return None


def whole_upsampling(op: Operation, applies: bool) -> str | None:
    """The result of this transposed convolution has the usual size for its stride and padding."""
    _, *sizes, _ = _image(op.results[0])
    strides = op.get("stride_h"), op.get("stride_w")
    axes = zip(sizes, _image(op.operands[2])[1:], _image(op.operands[1])[1:], strides)
    is_valid = op.get("padding") == "VALID"
    fits = all(size == n * step + is_valid * max(taps - step, 0) for size, n, taps, step in axes)
    return "its result has another size than its stride gives" if applies and not fits else None


def upsampling_by_two(op: Operation, applies: bool) -> str | None:
    """This transposed convolution has strides of 1 or 2, alike unless it is of one line."""
    strides = op.get("stride_h"), op.get("stride_w")
    sides = zip(strides, _image(op.operands[2])[1:], _image(op.operands[1])[1:])
    moving = {stride for stride, *sizes in sides if max(stride, *sizes) > 1}
    fits = moving in ({1}, {2}, set())
    return f"its strides are {strides[0]} and {strides[1]}" if applies and not fits else None


def resize_factors(op: Operation, allowed: tuple[int, ...] | Literal["powers"]) -> str | None:
    """It enlarges both axes by one of these factors, or each by any power of two."""
    old, new = _image(op.operands[0])[1:3], _image(op.results[0])[1:3]
    if old in ((1, 1), new):
        return None
    edge = int(setting(op, "align_corners"))
    factors = {(b - edge) / max(a - edge, 1e-9) for a, b in zip(old, new) if max(a, b) > 1}
    if allowed == "powers":
        fits = factors <= {2**power for power in range(11)}
    else:
        fits = len(factors) == 1 and factors <= set(allowed)
    return None if fits else f"it resizes {old[0]}x{old[1]} to {new[0]}x{new[1]}"


def steps_over_pixels(op: Operation, applies: bool) -> str | None:
    """This strided slice goes forwards, and skips only rows and columns."""
    try:
        steps = [1, 1, 1, *(cut.step for cut in strided_axes(op).slices)] if applies else [1]
    except (NotKnown, ShapeError):
        return None
    if min(steps) < 0:
        return "it steps backwards"
    return "it steps over channels or images" if max(steps[:-3] + steps[-1:]) > 1 else None


def _reduced_axes(op: Operation) -> set[int]:
    """Counted from the end, as negative numbers."""
    rank = op.operands[0].type.rank or 1
    return {axis % rank - rank for axis in integers_of(op.operands[1]) or ()}


def mean_over_pixels(op: Operation, applies: bool) -> str | None:
    """No axis of this mean is above 4096, and it keeps the channels unless a side is 1."""
    shape, axes = (1, *likely_shape(op.operands[0])), _reduced_axes(op) if applies else set()
    if -1 in axes and 1 not in _image(op.operands[0])[1:]:
        return "it averages over the channels of an image"
    if (longest := max((shape[axis] for axis in axes), default=0)) > LONGEST_MEAN:
        return f"it averages over an axis of {longest}, above {LONGEST_MEAN}"
    most = {16: 2**16, 8: 2**23}.get(op.operands[0].type.bits or 0, math.inf)
    count = math.prod(shape[axis] for axis in axes)
    return f"it averages {count} elements, above {most}" if count > most else None


def search_of_channels(op: Operation, applies: bool) -> str | None:
    """This arg_max is along the last axis, which has at most 127 elements."""
    if not applies:
        return None
    if not is_fixed(op.operands[1]) or _reduced_axes(op) != {-1}:
        return "it searches another axis than the last"
    length = _image(op.operands[0])[3]
    return f"it searches {length} elements, above 127" if length > LONGEST_SEARCH else None


def max_pixels(op: Operation, most: int) -> str | None:
    """The two dimensions before the last of its first operand hold no more elements."""
    pixels = math.prod(_image(op.operands[0])[1:3])
    return f"it has {pixels} pixels, above {most}" if pixels > most else None


def min_pixels(op: Operation, least: int) -> str | None:
    """The same two dimensions hold no fewer."""
    return None if max_pixels(op, least - 1) else f"it has fewer than {least} pixels"


def small_transpose(op: Operation, applies: bool) -> str | None:
    """Its axes are short enough for an NPU that has no unit for transposing."""
    shape, order = likely_shape(op.operands[0]), integers_of(op.operands[1]) or []
    if not applies or order == sorted(order):
        return None
    lead = max(len(shape) - 3, 0)
    is_image = math.prod(shape[:lead]) == 1 and order[:lead] == list(range(lead))
    if op.result.type.bits == 32:
        swap = [axis - len(order) for axis in order if axis >= len(order) - 3]
        swap = [*range(-3, -len(swap)), *swap]
        is_kept = len(order) <= 4 and order[:lead] == list(range(lead))
        if not (is_kept and (swap == [-3, -1, -2] or (is_image and swap == [-2, -3, -1]))):
            return "it moves 32-bit values by more than a swap of neighbouring axes"
    groups = combinations(shape, 1 if is_image else max(len(shape) - 2, 1))
    return "its axes are too long" if max(map(math.prod, groups)) > LONGEST_AXIS else None


def gathers_rows(op: Operation, applies: bool) -> str | None:
    """The axis of this gather is the first after its batch dimensions."""
    fits = op.get("axis") % (op.operands[0].type.rank or 1) == setting(op, "batch_dims")
    return "it gathers along an inner axis" if applies and not fits else None


def integer_state(op: Operation, applies: bool) -> str | None:
    """No op reads floats from this variable, or writes them to it."""
    users = (user for result in op.results for user in result.users)
    is_float = any(value.type.is_float for user in users for value in _tensors(user))
    return "the variable holds floats" if applies and is_float else None


CONDITIONS = (
    only_batch_dynamic,
    single_image,
    same_quantization,
    max_operands,
    max_weight_sum,
    short_strides,
    min_stride,
    small_window,
    stays_a_pad,
    whole_upsampling,
    upsampling_by_two,
    resize_factors,
    steps_over_pixels,
    mean_over_pixels,
    search_of_channels,
    max_pixels,
    min_pixels,
    small_transpose,
    gathers_rows,
    integer_state,
)
