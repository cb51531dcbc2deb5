"""All that a plug-in imports: for a condition, a measure, a lowering, a pass or a backend.

`docs/extending.md` explains each, and `examples/npu_package` has one of each.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tacopt.analysis.declining import Declined as Declined
    from tacopt.analysis.declining import require as require
    from tacopt.backends.protocol import Backend as Backend
    from tacopt.backends.protocol import Compiled as Compiled
    from tacopt.backends.protocol import Compiler as Compiler
    from tacopt.backends.protocol import Identity as Identity
    from tacopt.backends.protocol import Runner as Runner
    from tacopt.backends.protocol import Settings as Settings
    from tacopt.backends.protocol import Unavailable as Unavailable
    from tacopt.dialects import dense_of as dense_of
    from tacopt.dialects import is_constant as is_constant
    from tacopt.dialects import retype as retype
    from tacopt.dialects import setting as setting
    from tacopt.dialects.func import functions as functions
    from tacopt.dialects.func import refresh_signature as refresh_signature
    from tacopt.harness.lit import configure_lit as configure_lit
    from tacopt.harness.numerics import check_lowering as check_lowering
    from tacopt.ir import DYNAMIC as DYNAMIC
    from tacopt.ir import F32 as F32
    from tacopt.ir import I32 as I32
    from tacopt.ir import Operation as Operation
    from tacopt.ir import Type as Type
    from tacopt.ir import Value as Value
    from tacopt.ir import op_error as op_error
    from tacopt.pipeline.base import Context as Context
    from tacopt.pipeline.base import Pass as Pass
    from tacopt.pipeline.base import option as option
    from tacopt.rewrites.builder import Builder as Builder
    from tacopt.rewrites.driver import apply_lowering as apply_lowering
    from tacopt.rewrites.driver import apply_lowerings as apply_lowerings
    from tacopt.rewrites.lowering import Exactness as Exactness
    from tacopt.rewrites.lowering import lowering as lowering

#: Each module's names. They are imported on first use, so that a `lit.cfg.py` loads no compiler.
_EXPORTS = {
    "analysis.declining": ("Declined", "require"),
    "backends.protocol": (
        "Backend",
        "Compiled",
        "Compiler",
        "Identity",
        "Runner",
        "Settings",
        "Unavailable",
    ),
    "dialects": ("dense_of", "is_constant", "retype", "setting"),
    "dialects.func": ("functions", "refresh_signature"),
    "harness.lit": ("configure_lit",),
    "harness.numerics": ("check_lowering",),
    "ir": ("DYNAMIC", "F32", "I32", "Operation", "Type", "Value", "op_error"),
    "pipeline.base": ("Context", "Pass", "option"),
    "rewrites.builder": ("Builder",),
    "rewrites.driver": ("apply_lowering", "apply_lowerings"),
    "rewrites.lowering": ("Exactness", "lowering"),
}

__all__ = [name for names in _EXPORTS.values() for name in names]


if not TYPE_CHECKING:  # A type checker should refuse the names that are not above.

    def __getattr__(name: str) -> Any:
        for module, names in _EXPORTS.items():
            if name in names:
                return getattr(import_module(f"tacopt.{module}"), name)
        raise AttributeError(f"module 'tacopt.extend' has no attribute '{name}'")
