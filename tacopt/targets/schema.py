"""The tables of a target file, as written. `docs/targets.md` explains each key.

Tables that are keyed by a user's name are left untyped here and converted one at a time, so that
an error can give its whole key.
"""

from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

FORMAT = 1
#: Whatever its accelerators are, a `.tflite` file falls back to LiteRT's CPU kernels.
DEFAULT_CPU_BACKEND, DEFAULT_SAFEGUARDS = "litert-cpu", ("copy_before_overwrites",)

Amount = Annotated[float, Meta(ge=0, le=1e18)]
Table = dict[str, Any]
Precision = Literal["float16", "float32"]
PRECISIONS = get_args(Precision)
DEFAULT_PRECISION: Precision = "float16"


class _Section(Struct, forbid_unknown_fields=True, frozen=True):
    pass


class TransferCosts(_Section, frozen=True):
    """What it costs to pass a value between devices, or between kinds of arithmetic."""

    fixed: Amount = 0
    per_byte: Amount = 0
    per_converted_element: Amount = 0
    unknown_conversion: Amount = 0


class Selection(_Section, frozen=True):
    """Which ops a rule or a cost is about."""

    ops: tuple[str, ...] = ("*",)
    except_ops: tuple[str, ...] = ()
    when: Table = {}
    enabled: bool = True


class RuleTable(Selection, frozen=True):
    require: Table = {}
    reason: str = ""
    advice: str = ""
    #: Breaking it makes the runtime refuse the whole model, not just the op.
    fatal: bool = False
    #: With `fatal`: the device claims the op, and the model is refused only if it gets it.
    claimed: bool = False
    #: The device takes an op that breaks it, and computes the wrong values.
    miscomputes: bool = False
    #: It holds only for the back end that the runtime falls back to on some machines.
    fallback: bool = False
    #: With `miscomputes`: it is about the ops that read a tensor which also leaves their partition.
    reads_exit: Literal["alone", "with_others"] | None = None
    #: The only precision at which it holds.
    precision: Precision | None = None
    #: Lowerings that are tried only on the ops that break it.
    lowerings: tuple[str, ...] = ()


class CostTable(Selection, frozen=True):
    fixed: Amount = 0
    per: Table = {}
    if_dynamic: Amount = 0
    scale: Table = {}


class BorrowedCosts(_Section, frozen=True):
    device: str
    divided_by: Annotated[float, Meta(ge=1e-9, le=1e9)] = 1


class DeviceTable(_Section, frozen=True):
    description: str = ""
    #: What reports call it, if that is not "the" and its name.
    called: str = ""
    enabled: bool = True
    #: The real runtime, by name. The CPU's default is `DEFAULT_CPU_BACKEND`.
    backend: str = ""
    ops: tuple[str, ...] = ()
    more_ops: tuple[str, ...] = ()
    except_ops: tuple[str, ...] = ()
    rules: Table = {}
    costs: Table = {}
    costs_from: BorrowedCosts | None = None
    costs_are_estimates: bool = False
    launch: Amount = 0
    #: Per subgraph; 0 is no limit.
    max_partitions: Annotated[int, Meta(ge=0, le=64)] = 0
    #: How often the runtime offers it a loop's body or a branch, and so counts the ops left there.
    offers_of_a_body: Annotated[int, Meta(ge=1, le=64)] = 1
    #: Whether it takes the DEQUANTIZE of a float16 constant even if it leaves other ops.
    always_takes_weights: bool = False
    lowerings: tuple[str, ...] = ()
    more_lowerings: tuple[str, ...] = ()
    #: Lowerings that are tried first, and only, on ops that it would compute wrongly.
    repairs: tuple[str, ...] = ()
    #: Lowerings for the readers of integer weights whose DEQUANTIZE it does not take.
    weight_forms: tuple[str, ...] = ()
    #: Lowerings that give an op a form that it refuses, and so keep the op on the CPU.
    cpu_forms: tuple[str, ...] = ()


class JoiningPasses(_Section, frozen=True):
    """Passes that run as part of converting and splitting, each as `FLAG` or `FLAG{a=b}`."""

    #: Before the planner chooses lowerings.
    optimize: tuple[str, ...] = ()
    #: After it, with each op's device in `tac.device`.
    finish: tuple[str, ...] = ()


class TuningTable(_Section, frozen=True):
    """A rewrite that `convert` keeps only if the model is then faster on the CPU."""

    #: Each as `FLAG` or `FLAG{a=b}`.
    passes: tuple[str, ...] = ()
    #: Applied after the passes, to the ops whose replacement costs less.
    lowerings: tuple[str, ...] = ()
    #: Whether it changes the numbers, and so needs `--allow retype`.
    retypes: bool = False
    enabled: bool = True


class TargetFile(_Section, frozen=True):
    format: int
    extends: str = ""
    description: str = ""
    unit: str = ""
    #: What its accelerators compute floats at, if an app has no choice.
    precision: Precision | None = None
    unknown_device_cost: Amount = 0
    transfer: TransferCosts = TransferCosts()
    safeguards: tuple[str, ...] = DEFAULT_SAFEGUARDS
    passes: JoiningPasses = JoiningPasses()
    tuning: Table = {}
    devices: Table = {}
    #: How the costs were measured: for people, and not interpreted.
    calibration: Table = {}
