from tacopt.dialects import OPS
from tacopt.errors import TacoptError, unknown_name
from tacopt.ir import Operation
from tacopt.passes.stage import PlanningPass
from tacopt.pipeline.base import Context, Pass, option
from tacopt.pipeline.history import adopt, record
from tacopt.planner.goal import Goal
from tacopt.planner.pins import is_pinned
from tacopt.planner.retypes import best_retyped
from tacopt.planner.search import Version
from tacopt.rewrites.retyping import RETYPINGS

_KINDS = {kind.name: kind for kind in RETYPINGS}


class Retype(PlanningPass):
    """Compute int16 and hybrid ops in float, and uint8 ones in int8, if more is then delegated."""

    def apply(self, module: Operation, goal: Goal, context: Context) -> None:
        if goal.target.tuning:
            return  # It has retypings of its own, which must be shown to be faster.
        best = best_retyped(Version(module, goal))
        if best.module is not module:
            _adopt_retyped(module, best.module, best.lowerings)


class ChangeTypes(Pass):
    """Compute int16 and hybrid ops in float, and uint8 ones in int8, whatever the device."""

    kinds: tuple[str, ...] = option(
        (), "int16_in_float, hybrid_in_float or uint8_as_int8; by default, all"
    )
    ops: tuple[str, ...] = option((), "only the ops of these names, such as depthwise_conv_2d")

    def check(self, context: Context) -> None:
        for name in (name for name in self.kinds if name not in _KINDS):
            raise TacoptError(unknown_name("kind", name, _KINDS))
        for name in (name for name in self._names() if name not in OPS):
            raise TacoptError(unknown_name("op", name, OPS))

    def _names(self) -> list[str]:
        return [name if "." in name else f"tfl.{name}" for name in self.ops]

    def run(self, module: Operation, context: Context) -> None:
        names, copy, applied = self._names(), module.clone(), []

        def may_change(op: Operation) -> bool:
            return (not names or op.name in names) and not is_pinned(op)

        for retyping in (_KINDS[name]() for name in self.kinds or _KINDS):
            if retyping.apply(copy, retyping.all_in(copy, may_change)):
                applied.append(retyping.name)
        if applied:
            _adopt_retyped(module, copy, tuple(applied))


def _adopt_retyped(module: Operation, retyped: Operation, names: tuple[str, ...]) -> None:
    adopt(module, retyped, names)
    record(module, retyped=module.clone())
