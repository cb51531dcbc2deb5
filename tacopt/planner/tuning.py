"""Searching for a faster model: each rewrite in turn is tried on the best model so far."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

from tacopt.backends.catalog import safeguard
from tacopt.errors import TacoptError
from tacopt.ir import Operation
from tacopt.pipeline.history import adopt, record
from tacopt.planner.goal import Goal
from tacopt.planner.search import Version
from tacopt.planner.size_guards import guard_input_sizes
from tacopt.progress import show_progress
from tacopt.verification.speeds import NOISE, Attempt


class Proposal(NamedTuple):
    name: str
    #: Rewrites a module, sparing the given number of the first ops that it would replace. Returns
    #: the names of what it applied, or none if it has nothing to offer.
    rewrite: Callable[[Operation, int], Sequence[str]]
    retypes: bool


class DriftError(TacoptError):
    """A rewrite is faster, and its rounding moves the outputs too far."""


class Referee(Protocol):
    def judge(self, proposal: Proposal, best: Operation, rival: Operation) -> Attempt:
        """Whether `rival`, which `proposal` made of `best`, is to take its place.

        Raises `DriftError`, or another `TacoptError` if `rival` does not work.
        """

    def drifts(self, rival: Operation) -> bool: ...


class CostReferee(NamedTuple):
    """Goes by the target's costs, and runs nothing."""

    goal: Goal

    def judge(self, proposal: Proposal, best: Operation, rival: Operation) -> Attempt:
        old, new = (Version(each, self.goal).estimate.total for each in (best, rival))
        speedup = round(old / new, 3) if new else 1
        return Attempt(proposal.name, "kept" if speedup > NOISE else "not_faster", speedup)

    def drifts(self, rival: Operation) -> bool:
        return False


def tune(
    module: Operation, proposals: Iterable[Proposal], goal: Goal, referee: Referee
) -> list[Attempt]:
    """Give `module` the rewrites that `referee` keeps, and say what came of each that applied."""
    attempts = []
    for proposal in proposals:
        if not goal.seconds_left:
            attempts.append(Attempt(proposal.name, "out_of_time"))
            continue
        show_progress(f"Trying the rewrite {proposal.name}")
        try:
            attempts += _Trial(module, proposal, goal, referee).run()
        except TacoptError as error:
            attempts.append(Attempt(proposal.name, "unfit", reason=str(error)))
    return attempts


class _Trial(NamedTuple):
    best: Operation
    proposal: Proposal
    goal: Goal
    referee: Referee

    def run(self) -> list[Attempt]:
        if self.proposal.retypes and "retype" not in self.goal.allow:
            applies = self.proposal.rewrite(self.best.clone(), 0)
            return [Attempt(self.proposal.name, "not_allowed")] if applies else []
        rival, steps = self._rival(0)
        try:
            return [self._offer(rival)] if rival else []
        except DriftError:
            # Rounding grows on its way through a model, so the first ops are the likeliest cause.
            spared = bisect_left(range(steps), True, 1, key=self._is_steady)
            if not (rival := self._rival(spared)[0]):
                raise
            return [self._offer(rival)]

    def _offer(self, rival: Operation) -> Attempt:
        attempt = self.referee.judge(self.proposal, self.best, rival)
        if attempt.outcome == "kept":
            self.best.swap_contents(rival)
        return attempt

    def _is_steady(self, spared: int) -> bool:
        rival, _ = self._rival(spared)
        return not rival or (self.goal.seconds_left > 0 and not self.referee.drifts(rival))

    def _rival(self, spared: int) -> tuple[Operation | None, int]:
        """The rewritten model as it would be written, and how many steps it took."""
        best, goal, rewritten = self.best, self.goal, self.best.clone()
        if not (applied := [*self.proposal.rewrite(rewritten, spared)]):
            return None, 0
        safeguard(rewritten, best, goal.target, goal.accelerators)
        guards = guard_input_sizes(rewritten, best, goal.accelerators)
        names = (*applied, *[guard_input_sizes.__name__] * bool(guards))
        rewritten.notes = best.notes  # A pass may have begun a history of its own.
        adopt(rival := best.clone(), rewritten, names)
        if self.proposal.retypes:
            record(rival, retyped=rival.clone())
        return rival, len(applied)
