"""Decides whether one event can start two workflows.

A condition is spread into alternatives, each a set of demands on single paths. Demands on one path can be met
together if one of a few telling values meets them: the literals that they name, and what lies between those.
No few values tell for a pattern, for `same_as` or across letter case, so those rule out only a value that is named.
"""

from collections.abc import Iterator
from itertools import pairwise, product
from math import inf
from sys import maxunicode
from typing import Any, Final, NamedTuple

from flowbrake.analysis.partial import may_give, path_of
from flowbrake.analysis.watches import tag_asked_for
from flowbrake.processors.definitions.conditions import (
    OPERATORS,
    AllOf,
    Caseless,
    Combination,
    Comparison,
    Condition,
    Not,
)
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.definitions.remembered import field_read_by
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.values import MISSING, fingerprint

MAX_ALTERNATIVES: Final = 32  # a part that would pass this is taken to hold, which errs towards a warning
ORDERED: Final = ("gt", "gte", "lt", "lte")

Demand = tuple[Comparison, bool]
Place = tuple[str, bool]
"""A path, and whether its value is taken without case."""


class _Values:
    """Those that meet all the demands on one path."""

    def __init__(self, demands: list[Demand]) -> None:
        self._demands = demands
        self._plain = [demand for demand in demands if demand[0].name in OPERATORS]
        self._others = {
            (part.name, fingerprint(part.operand), outcome) for part, outcome in demands if part.name not in OPERATORS
        }
        self._listed: dict[str, Any] | None = None
        bounds = [part for part, outcome in demands if outcome and isinstance(part.operand, (int, float))]
        self._low = max((part.operand for part in bounds if part.name in ("gt", "gte")), default=-inf)
        self._high = min((part.operand for part in bounds if part.name in ("lt", "lte")), default=inf)
        for part, outcome in demands:
            if outcome and part.name in ("eq", "in"):
                named = part.operand if part.name == "in" else [part.operand]
                self._listed = {fingerprint(value): value for value in named if _admit(demands, value)}

    def meets(self, other: "_Values") -> bool:
        if any((name, operand, not outcome) in other._others for name, operand, outcome in self._others):
            return False
        if self._listed is not None and other._listed is not None:
            return not self._listed.keys().isdisjoint(other._listed)
        if self._low > other._high or other._low > self._high:  # a short cut for bands of one number
            return False
        listed = other._listed if self._listed is None else self._listed
        if listed is not None:
            return any(_admit(self._demands, value) and _admit(other._demands, value) for value in listed.values())
        plain = self._plain + other._plain
        return any(_admit(plain, value) for value in _telling_values(plain))


def _admit(demands: list[Demand], value: Any) -> bool:
    return all(may_give(outcome, part, value) for part, outcome in demands)


def _telling_values(demands: list[Demand]) -> Iterator[Any]:
    operands = [part.operand for part, _ in demands]
    yield from (MISSING, *operands)
    numbers = sorted({each for each in operands if isinstance(each, (int, float))})
    yield from ((low + high) / 2 for low, high in pairwise(numbers))
    yield from (numbers[0] - 1, numbers[-1] + 1) if numbers else ()
    contained = [part.operand for part, outcome in demands if outcome and part.name == "contains"]
    yield contained
    tail = "\0" + "\0".join(each for each in contained if isinstance(each, str))
    texts = [each for each in operands if isinstance(each, str)]
    yield from (text + tail for text in ("", *texts))
    # Just above a bound, without beginning with it.
    bounds_of_text = [part.operand for part, _ in demands if part.name in ORDERED and isinstance(part.operand, str)]
    yield from (it[:-1] + chr(min(ord(it[-1]) + 1, maxunicode)) + tail for it in bounds_of_text if it)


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


class Occasion(NamedTuple):
    """A type of event, and for a `when` how long after it the start comes."""

    event: str
    length: int = 0
    calendar: str | None = None

    def __str__(self) -> str:
        return f"{self.event} event" + (f" (by `when`, {format_duration(self.length)} later)" if self.length else "")


class Audience:
    """The events that start one workflow."""

    def __init__(self, workflow: Workflow, remembered: tuple[str, ...]) -> None:
        self.by_type: dict[Occasion, list[dict[Place, _Values]]] = {}
        for trigger in workflow.triggers:
            for demands in _alternatives(AllOf([it for it in (trigger.condition, workflow.conditions) if it]), True):
                self._add(Occasion(trigger.event), _placed(demands))
        for watch in workflow.watches:
            further = _alternatives(workflow.conditions or AllOf([]), True)
            for demands, more in product(_alternatives(watch.condition, True), further):
                for event, on_event in _changes(demands, remembered):
                    occasion = Occasion(event, watch.length, watch.calendar)
                    self._add(occasion, [*on_event, *_placed(demands + more)])

    def _add(self, occasion: Occasion, demands: list[tuple[str, Demand]]) -> None:
        by_path: dict[Place, list[Demand]] = {}
        for path, (part, outcome) in demands:
            by_path.setdefault((path, False), []).append((part, outcome))
            if isinstance(part, Caseless):
                by_path.setdefault((path, True), []).append((part.exact, outcome))
        alternative = {path: _Values(on_path) for path, on_path in by_path.items()}
        if _compatible(alternative, alternative):
            self.by_type.setdefault(occasion, []).append(alternative)

    def shared_with(self, other: "Audience") -> Occasion | None:
        """One on which both start."""
        for occasion, alternatives in self.by_type.items():
            for theirs in other.by_type.get(occasion, ()):
                for ours in alternatives:
                    if _compatible(ours, theirs):
                        return occasion
        return None


def _placed(demands: list[Demand]) -> list[tuple[str, Demand]]:
    return [(path_of(demand[0]), demand) for demand in demands]


def _changes(demands: list[Demand], remembered: tuple[str, ...]) -> Iterator[tuple[str, list[tuple[str, Demand]]]]:
    """Each change that can meet the last of a `when`'s demands: its type of event, and what that event must say."""
    for part, outcome in demands:
        if (is_that_tag := tag_asked_for(part)) is not None:
            yield "tag.added" if outcome else "tag.removed", [("tag", (is_that_tag, True))]
    for field in dict.fromkeys(
        field_read_by(part.lookup, remembered) for part, _ in demands if not tag_asked_for(part)
    ):
        if field is not None:
            on_new = [("new", demand) for demand in demands if demand[0].lookup.path == f"record.{field}"]
            yield "field.changed", [("field", (Comparison("field", "eq", field), True)), *on_new]


def _compatible(one: dict[Place, _Values], other: dict[Place, _Values]) -> bool:
    return all(values.meets(other[path]) for path, values in one.items() if path in other)
