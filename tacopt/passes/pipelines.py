"""The pipelines that `tacopt convert` and `tacopt split` run."""

import math

from tacopt.errors import TacoptError
from tacopt.passes.annotate import Annotate
from tacopt.passes.pin import PinOps
from tacopt.passes.pin_shapes import PinShapes
from tacopt.passes.prepare import Prepare
from tacopt.passes.repair import Repair
from tacopt.passes.target_passes import TargetPasses
from tacopt.passes.tune import Time, Tune
from tacopt.passes.verify import Verify
from tacopt.pipeline.base import Pass, Pipeline, option


class Opening(Pipeline, PinOps):
    """The options and the first stages that converting and splitting share."""

    filters: str = option("", "a file of TAC's filters, for ops to keep on the CPU")
    static_shapes: bool = option(False, "pin dynamic dimensions to the sizes stored in the file")
    shapes: tuple[str, ...] = option((), "inputs to pin, each as NAME=1x224x224x3")
    remarks: bool = option(False, "remark on each op's device, cost and reason")
    repair: bool = option(False, "run the model on the backends, and repair what they get wrong")
    inputs: str = option("", "an .npz file or a folder of them, in place of seeded inputs")
    outputs: tuple[str, ...] = option((), "the tensors to end the model at")

    def passes(self) -> list[Pass]:
        passes: list[Pass] = [Prepare()]
        if self.filters:
            from tacopt.tac.tac_filter import TacFilter

            passes.append(TacFilter(self.filters))
        if self.pins:
            passes.append(self.as_stage(PinOps))
        if self.shapes or self.static_shapes:
            passes.append(PinShapes(self.shapes, self.static_shapes))
        return [*passes, *self._allowed_changes(), self.as_stage(TargetPasses, stage="optimize")]

    def _allowed_changes(self) -> list[Pass]:
        if not (self.allow or self.outputs):
            return []
        from tacopt.passes.interface import CutOutputs, ExposeState, NarrowPorts
        from tacopt.passes.retype import Retype

        stages = [
            (CutOutputs, bool(self.outputs)),
            (ExposeState, "state" in self.allow),
            (NarrowPorts, "ports" in self.allow),
            (Retype, "retype" in self.allow),
        ]
        return [self.as_stage(kind) for kind, is_wanted in stages if is_wanted]


class Convert(Opening):
    """Rewrite the model for the target's accelerators, as `tacopt convert` does."""

    require_full: bool = option(False, "fail unless the model is wholly delegated")
    max_cpu_ops: float = option(math.inf, "fail if more ops than this stay on the CPU")
    require_verified: bool = option(False, "fail unless it was run on an accelerator")
    threads: int = option(1, "how many threads the app gives the CPU")

    def passes(self) -> list[Pass]:
        repair = self.as_stage(Repair)
        return [
            *super().passes(),
            self.as_stage(Tune, measure=self.repair),
            *repair.stages(),
            *([repair] if self.repair else []),
            *([self.as_stage(Annotate)] if self.remarks else []),
            self.as_stage(Verify),
            *([self.as_stage(Time)] if self.repair else []),
        ]


class SplitIntoParts(Opening):
    """Cut the model into a nested module for each part, as `tacopt split` does."""

    def passes(self) -> list[Pass]:
        from tacopt.passes.parts import CutParts, PlaceParts, RepairParts

        if self.allow or self.outputs:
            raise TacoptError(
                "splitting keeps a model's interface and numbers: give --allow and --outputs to "
                "`tacopt convert`, and split its result"
            )
        repair = self.as_stage(RepairParts)
        placing = self.as_stage(PlaceParts), *repair.stages()[1:]
        return [*super().passes(), *placing, *[repair] * self.repair, self.as_stage(CutParts)]
