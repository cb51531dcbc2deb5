"""The families of ops that share a cost, and the models by which each is timed."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from tacopt.calibration import recipes, recurrent_recipes
from tacopt.calibration.sketch import FLOAT, HYBRID, INT8, INT16, UINT8, Precision, Sketch
from tacopt.dialects import tac
from tacopt.ir import Operation
from tacopt.targets import measures

_ALL = (FLOAT, HYBRID, INT8, UINT8, INT16)
_UNWEIGHTED = (FLOAT, INT8, UINT8, INT16)
_SIGNED = (FLOAT, INT8, INT16)
_COMMON = (FLOAT, INT8)
_BYTES_TOO = (FLOAT, INT8, UINT8)

_MOVING = ("bytes", "elements", "loops")
_MAPPING = ("arithmetic", "bytes", "loops")
_SLIDING = ("arithmetic", "arithmetic_by_16", "arithmetic_by_32", *_MOVING)
_REDUCING = ("arithmetic", *_MOVING)
_MULTIPLYING = (*_SLIDING, "arithmetic_by_64", "weight_bytes")
_RECURRING = ("arithmetic", "gates", "products", "batched_weights")
_BY_ELEMENT = ("arithmetic",)

#: An op that moves fewer bytes is timed in several copies, or the call would hide its cost.
_SMALL_BYTES = 2**15
_COPIES = 6


class Family(NamedTuple):
    name: str
    recipe: Callable[[Sketch, str], None]
    #: The ops that are timed, and those that are only taken to cost the same.
    timed: str
    alike: str = ""
    precisions: tuple[Precision, ...] = (FLOAT,)
    measures: tuple[str, ...] = _MAPPING
    when: Mapping[str, Any] = {}


#: Where two are about one op, the later counts.
FAMILIES = [
    Family("other", recipes.cast, "cast", "*"),
    Family("control", recipes.shape_of, "shape", "rank var_handle call_once while if", measures=()),
    Family("conv", recipes.convolution, "conv_2d", "conv_3d", _ALL, _MULTIPLYING),
    Family(
        "multiplying_depthwise",
        recipes.multiplying_depthwise,
        "depthwise_conv_2d",
        "",
        _UNWEIGHTED,
        _MULTIPLYING,
    ),
    Family(
        "depthwise",
        recipes.depthwise,
        "depthwise_conv_2d",
        "",
        _ALL,
        (*_SLIDING, "wide_arithmetic"),
        {"attributes": {"depth_multiplier": [0, 1]}},
    ),
    Family(
        "transpose_conv",
        recipes.transposed_convolution,
        "transpose_conv",
        "",
        _BYTES_TOO,
        _MULTIPLYING,
    ),
    Family("dense", recipes.fully_connected, "fully_connected", "", _ALL, _MULTIPLYING),
    Family("matmul", recipes.matrix_product, "batch_matmul", "", _COMMON, _MULTIPLYING),
    Family(
        "recurrent",
        recurrent_recipes.lstm,
        "unidirectional_sequence_lstm lstm",
        "",
        (FLOAT, HYBRID, INT8),
        (*_RECURRING, "normalized_gates"),
    ),
    Family(
        "bidirectional",
        recurrent_recipes.lstm,
        "bidirectional_sequence_lstm",
        "",
        (FLOAT, HYBRID),
        _RECURRING,
    ),
    Family(
        "basic_lstm",
        recurrent_recipes.basic_lstm,
        "basic_lstm",
        "",
        (FLOAT, UINT8),
        ("arithmetic", "gates", "batched_weights", "weight_bytes"),
    ),
    Family(
        "rnn",
        recurrent_recipes.rnn,
        "unidirectional_sequence_rnn",
        "tflite.rnn tflite.bidirectional_sequence_rnn",
        (FLOAT, HYBRID),
        _RECURRING,
    ),
    Family(
        "svdf",
        recurrent_recipes.svdf,
        "svdf",
        "",
        (FLOAT, HYBRID, INT8),
        ("arithmetic", "gates", "state_elements"),
    ),
    Family("average_pool", recipes.pool, "average_pool_2d", "", _BYTES_TOO, _SLIDING),
    Family("max_pool", recipes.pool, "max_pool_2d", "", _SIGNED, _SLIDING),
    Family(
        "binary",
        recipes.binary,
        "add sub mul",
        "div maximum minimum squared_difference add_n",
        _UNWEIGHTED,
    ),
    # XNNPACK has these only for floats, and the builtin kernels for integers are far slower.
    Family("divide", recipes.binary, "div", "", (INT8,), _BY_ELEMENT),
    Family("distance", recipes.binary, "squared_difference", "", (INT8,), _BY_ELEMENT),
    Family("prelu", recipes.prelu, "prelu", "", _COMMON),
    Family(
        "compare",
        recipes.binary,
        "less equal",
        "less_equal greater greater_equal not_equal",
        _COMMON,
    ),
    Family("power", recipes.binary, "pow floor_div floor_mod", "atan2"),
    Family("select", recipes.select, "select_v2", "select"),
    Family(
        "activation",
        recipes.unary,
        "leaky_relu",
        "hard_swish abs neg square floor ceil round",
        _SIGNED,
    ),
    Family("clamp", recipes.unary, "relu", "relu6 relu_0_to_1 relu_n1_to_1", _COMMON),
    Family("curve", recipes.unary, "logistic tanh", "exp log sqrt rsqrt sin cos elu gelu", _SIGNED),
    # Likewise these, of one operand.
    Family("swish", recipes.unary, "hard_swish", "abs", (INT8,), _BY_ELEMENT),
    Family("root", recipes.unary, "rsqrt", "", (INT8,), _BY_ELEMENT),
    Family("table", recipes.unary, "gelu", "exp log", (INT8,), _BY_ELEMENT),
    Family("l2_norm", recipes.unary, "l2_normalization", "", _COMMON, ("arithmetic", "rows")),
    Family("quantize", recipes.quantize, "quantize", "", _SIGNED),
    Family(
        "change_of_sign",
        recipes.change_of_sign,
        "quantize",
        "",
        (INT8,),
        _BY_ELEMENT,
        {"some_tensor": [{"type": ["qi8"]}, {"type": ["qu8"]}]},
    ),
    Family("dequantize", recipes.dequantize, "dequantize"),
    Family("softmax", recipes.softmax, "softmax", "log_softmax", _COMMON),
    Family(
        "log_softmax",
        recipes.softmax,
        "log_softmax",
        measures=("arithmetic", "rows"),
        when={"inference_type": [tac.FLOAT]},
    ),
    Family("reduce", recipes.reduction, "mean sum", "reduce_max reduce_min", _COMMON, _REDUCING),
    Family(
        "arg_reduce",
        recipes.arg_reduction,
        "arg_max arg_min",
        "",
        _COMMON,
        ("arithmetic", "elements", "loops"),
    ),
    Family("fourier", recipes.fourier, "rfft2d"),
    Family("magnitude", recipes.magnitude, "complex_abs"),
    Family("bilinear", recipes.resize, "resize_bilinear", "", _COMMON, _MOVING),
    Family("nearest", recipes.resize, "resize_nearest_neighbor", measures=_MOVING),
    Family(
        "reshape",
        recipes.reshape,
        "reshape",
        "squeeze expand_dims bitcast fill zeros_like read_variable assign_variable",
        measures=("bytes",),
    ),
    Family("transpose", recipes.transpose, "transpose", "", _COMMON, _MOVING),
    Family(
        "blocks",
        recipes.blocks,
        "depth_to_space space_to_depth",
        "space_to_batch_nd batch_to_space_nd",
        _COMMON,
        ("bytes", "loops"),
    ),
    Family("join", recipes.join, "concatenation split", "split_v", _SIGNED, _MOVING),
    Family(
        "mixed_join",
        recipes.mixed_concatenation,
        "concatenation",
        "",
        (UINT8,),
        ("bytes", "loops", "rescaled_elements"),
    ),
    Family("broadcast", recipes.repeat, "broadcast_to", measures=("elements", "loops")),
    Family("tile", recipes.repeat, "tile", measures=("bytes", "loops")),
    Family("pack", recipes.join, "pack unpack", measures=_MOVING),
    Family("slice", recipes.part, "slice strided_slice", "", _SIGNED, _MOVING),
    Family("pad", recipes.pad, "pad", "padv2", _SIGNED, (*_MOVING, "rows")),
    Family("mirror_pad", recipes.pad, "mirror_pad", measures=_MOVING),
    Family(
        "gather",
        recipes.gather,
        "gather",
        "gather_nd embedding_lookup",
        measures=("bytes", "loops"),
    ),
]


class Generated(NamedTuple):
    module: Operation
    #: The op that is timed, of which the module holds this many.
    op: Operation
    copies: int


class CostKind(NamedTuple):
    """A family in one precision: what one entry of a target's costs is about."""

    family: Family
    precision: Precision

    @property
    def name(self) -> str:
        return f"{self.family.name}_{self.precision.name}"

    @property
    def selection(self) -> dict[str, Any]:
        ops = f"{self.family.timed} {self.family.alike}".split()
        when = {**self.family.when, **self.precision.when}
        return {"ops": ["*"] if "*" in ops else ops, **({"when": when} if when else {})}

    def generate(self, seed: int, *, repeat: bool = True) -> Generated:
        """The same seed gives the same model."""
        sketch, names = Sketch(self.precision), self.family.timed.split()

        def add() -> Operation:
            sketch.random.seed(f"{self.family.name} {seed}")
            self.family.recipe(sketch, f"tfl.{names[seed % len(names)]}")
            return sketch.built[-1]

        op = add()
        copies = _COPIES if repeat and measures.bytes(op) < _SMALL_BYTES else 1
        for _ in range(copies - 1):
            add()
        return Generated(sketch.module(), op, copies)


_KINDS = (CostKind(family, precision) for family in FAMILIES for precision in family.precisions)
KINDS = {kind.name: kind for kind in _KINDS}

#: The GPU computes everything in float. Compiling for it is slow, so only these get a cost of
#: their own, and the rest are taken to cost what moving their bytes does.
GPU_KINDS = [
    f"{family}_float"
    for family in ("conv", "depthwise", "transpose_conv", "dense", "matmul", "softmax", "reduce")
]
