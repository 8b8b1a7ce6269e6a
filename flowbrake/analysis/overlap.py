"""Decides whether one event can start two workflows.

A condition is spread into alternatives, each a set of demands on single paths. Demands on one path can be met
together if one of a few telling values meets them: the literals that they name, and what lies between those.
"""

from collections.abc import Iterator
from itertools import pairwise, product
from math import inf
from typing import Any, Final

from flowbrake.analysis.partial import may_give, path_of
from flowbrake.processors.definitions.conditions import AllOf, Combination, Comparison, Condition, Not
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.model.values import MISSING, fingerprint

MAX_ALTERNATIVES: Final = 32  # a part that would pass this is taken to hold, which errs towards a warning

Demand = tuple[Comparison, bool]


class _Values:
    """Those that meet all the demands on one path."""

    def __init__(self, demands: list[Demand]) -> None:
        self._demands = demands
        self._listed: dict[str, Any] | None = None
        bounds = [part for part, outcome in demands if outcome and isinstance(part.operand, (int, float))]
        self._low = max((part.operand for part in bounds if part.name in ("gt", "gte")), default=-inf)
        self._high = min((part.operand for part in bounds if part.name in ("lt", "lte")), default=inf)
        for part, outcome in demands:
            if outcome and part.name in ("eq", "in"):
                named = part.operand if part.name == "in" else [part.operand]
                self._listed = {fingerprint(value): value for value in named if self._admits(value)}

    def meets(self, other: "_Values") -> bool:
        if self._listed is not None and other._listed is not None:
            return not self._listed.keys().isdisjoint(other._listed)
        if self._low > other._high or other._low > self._high:  # a short cut for bands of one number
            return False
        listed = other._listed if self._listed is None else self._listed
        tried = _telling_values(self._demands + other._demands) if listed is None else listed.values()
        return any(self._admits(value) and other._admits(value) for value in tried)

    def _admits(self, value: Any) -> bool:
        return all(may_give(outcome, part, value) for part, outcome in self._demands)


def _telling_values(demands: list[Demand]) -> Iterator[Any]:
    operands = [part.operand for part, _ in demands]
    yield from (MISSING, *operands)
    numbers = sorted({each for each in operands if isinstance(each, (int, float))})
    yield from ((low + high) / 2 for low, high in pairwise(numbers))
    yield from (numbers[0] - 1, numbers[-1] + 1) if numbers else ()
    contained = [part.operand for part, outcome in demands if outcome and part.name == "contains"]
    yield contained
    tail = "\0" + "\0".join(each for each in contained if isinstance(each, str))
    yield from (text + tail for text in ("", *operands) if isinstance(text, str))


def _alternatives(condition: Condition, outcome: bool) -> list[list[Demand]]:
    if isinstance(condition, Comparison):
        return [[(condition, outcome)]]
    assert isinstance(condition, Combination)
    if isinstance(condition, Not):
        return _alternatives(condition.parts[0], not outcome)
    parts = [_alternatives(part, outcome) for part in condition.parts]
    if isinstance(condition, AllOf) != outcome:
        either = [alternative for part in parts for alternative in part]
        return either if len(either) <= MAX_ALTERNATIVES else [[]]
    both: list[list[Demand]] = [[]]
    for part in parts:
        if len(both) * len(part) <= MAX_ALTERNATIVES:
            both = [one + other for one, other in product(both, part)]
    return both


class Audience:
    """The events that start one workflow."""

    def __init__(self, workflow: Workflow) -> None:
        self.by_type: dict[str, list[dict[str, _Values]]] = {}
        for trigger in workflow.triggers:
            for demands in _alternatives(AllOf([it for it in (trigger.condition, workflow.conditions) if it]), True):
                by_path: dict[str, list[Demand]] = {}
                for demand in demands:
                    by_path.setdefault(path_of(demand[0]), []).append(demand)
                alternative = {path: _Values(on_path) for path, on_path in by_path.items()}
                if _compatible(alternative, alternative):
                    self.by_type.setdefault(trigger.event, []).append(alternative)

    def shared_with(self, other: "Audience") -> str | None:
        """The type of an event that starts both."""
        for event, alternatives in self.by_type.items():
            for theirs in other.by_type.get(event, ()):
                for ours in alternatives:
                    if _compatible(ours, theirs):
                        return event
        return None


def _compatible(one: dict[str, _Values], other: dict[str, _Values]) -> bool:
    return all(values.meets(other[path]) for path, values in one.items() if path in other)
