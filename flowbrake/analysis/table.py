"""Three-valued evaluation of a condition over all the events of one type that a workspace's steps can cause.

A condition is asked "for which events may you hold?" or "may you fail?". Where a value is unknown, an event is in both
answers, so `not` swaps the question and never loses an edge. Asking once for all events, and remembering each answer,
is what keeps a thousand triggers against a thousand steps quick.
"""

from collections.abc import Callable, Hashable
from functools import reduce
from typing import Any

from flowbrake.analysis.effects import Effect
from flowbrake.analysis.partial import is_settled, may_give, path_of, value_at
from flowbrake.processors.definitions.conditions import AllOf, Combination, Comparison, Condition, Not
from flowbrake.processors.model.values import MISSING, fingerprint

Effects = frozenset[Effect]
Reader = Callable[[Effect, str], Any]
"""What is known of the value at a path, once a step has had its effect."""


def _in_event(effect: Effect, path: str) -> Any:
    return value_at(effect.known, path)


class _Column:
    """The events by their value at one path."""

    def __init__(self, effects: Effects, path: str, read: Reader) -> None:
        self._all = effects
        self._groups: dict[Hashable, tuple[Any, list[Effect]]] = {}
        for effect in effects:
            value = read(effect, path)
            key = fingerprint(value) if is_settled(value) and value is not MISSING else value
            self._groups.setdefault(key, (value, []))[1].append(effect)
        self._unsettled = [group for group in self._groups.values() if not is_settled(group[0])]

    def select(self, comparison: Comparison, outcome: bool) -> Effects:
        if comparison.name == "eq":
            equal = self._groups.get(fingerprint(comparison.operand))
            if not outcome:
                return self._all.difference(equal[1]) if equal else self._all
            groups = [*self._unsettled, equal] if equal else self._unsettled
        else:
            groups = list(self._groups.values())
        return frozenset().union(*(effects for value, effects in groups if may_give(outcome, comparison, value)))


class EventTable:
    def __init__(self, effects: list[Effect], read: Reader = _in_event) -> None:
        self._read = read
        self._all = frozenset(effects)
        self._columns: dict[str, _Column] = {}
        self._answers: dict[tuple[str, str, str, bool], Effects] = {}

    def may_pass(self, *conditions: Condition | None) -> Effects:
        """The events for which all of these may hold."""
        return self.select(AllOf([condition for condition in conditions if condition]), True)

    def select(self, condition: Condition, outcome: bool) -> Effects:
        if isinstance(condition, Comparison):
            return self.compare(condition, outcome)
        assert isinstance(condition, Combination)
        if isinstance(condition, Not):
            return self.select(condition.parts[0], not outcome)
        answers = [self.select(part, outcome) for part in condition.parts]
        if isinstance(condition, AllOf) == outcome:  # `all` holds, and `any` fails, only where every part does
            return reduce(frozenset.intersection, answers) if answers else self._all
        return frozenset().union(*answers)

    def compare(self, comparison: Comparison, outcome: bool) -> Effects:
        path = path_of(comparison)
        question = (path, comparison.name, fingerprint(comparison.operand), outcome)
        if question not in self._answers:
            if path not in self._columns:
                self._columns[path] = _Column(self._all, path, self._read)
            self._answers[question] = self._columns[path].select(comparison, outcome)
        return self._answers[question]
