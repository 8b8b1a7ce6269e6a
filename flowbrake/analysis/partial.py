"""Values that are only partly known before a step runs, and whether a comparison with one may hold or may fail."""

from dataclasses import dataclass
from typing import Any, Final

from flowbrake.processors.definitions.conditions import OPERATORS, Caseless, Comparison, SameAs
from flowbrake.processors.definitions.paths import descend
from flowbrake.processors.definitions.templates import Filtered, Text, compile_template
from flowbrake.processors.model.limits import TURN_UNITS
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.work import Meter, OverBudget

UNKNOWN: Final = object()
"""Any value, or none."""


@dataclass(frozen=True)
class GappedText:
    """These pieces in this order, with any text between each two."""

    pieces: tuple[str, ...]

    def may_equal(self, other: Any) -> bool:
        first, *middle, last = self.pieces
        if not isinstance(other, str) or not other.startswith(first):
            return False
        rest = other[len(first) :]
        for piece in middle:
            if piece not in rest:
                return False
            rest = rest[rest.index(piece) + len(piece) :]
        return rest.endswith(last)

    def may_give(self, outcome: bool, name: str, operand: Any) -> bool:
        if name == "exists":
            return bool(operand == outcome)
        if name in ("eq", "ne", "in"):
            must_equal = outcome != (name == "ne")
            return not must_equal or any(map(self.may_equal, operand if name == "in" else [operand]))
        if not isinstance(operand, str):  # text contains only text, and is ordered only against text
            return not outcome
        if name == "starts_with":
            surely = self.pieces[0].startswith(operand)
            return (surely or operand.startswith(self.pieces[0])) if outcome else not surely
        if name == "contains":
            return outcome or not any(operand in piece for piece in self.pieces)
        return True


def foresee(parameter: Any) -> Any:
    """What is known of a step's parameter once it is filled in."""
    template = compile_template(parameter)
    if isinstance(template, Filtered):
        template = template.shape
    if isinstance(template, Text):
        return GappedText(tuple(template.pieces[::2]))
    return UNKNOWN if template.lookups else parameter


def is_settled(value: Any) -> bool:
    return value is not UNKNOWN and not isinstance(value, GappedText)


def path_of(comparison: Comparison) -> str:
    """One spelling for `new` and `event.data.new`."""
    path = comparison.lookup.path
    return path if path.startswith("event.data.event.") else path.removeprefix("event.data.")


def value_at(known: Json, path: str) -> Any:
    """`known` has keys such as `new` and `event.source`. A host may add anything else."""
    head = ".".join(path.split(".")[: 2 if path.startswith("event.") else 1])
    value = known.get(head, UNKNOWN)
    if head == path or value is UNKNOWN:
        return value
    return descend(value, path[len(head) + 1 :].split("."))


def may_give(outcome: bool, comparison: Comparison, value: Any) -> bool:
    if value is UNKNOWN:
        return True
    if isinstance(value, GappedText):
        if isinstance(comparison, Caseless):  # each character folds by itself, so the pieces do
            return may_give(outcome, comparison.exact, GappedText(tuple(map(str.casefold, value.pieces))))
        return value.may_give(outcome, comparison.name, comparison.operand)
    if (test := OPERATORS.get(comparison.name)) is not None:
        return test(value, comparison.operand) == outcome
    try:
        return isinstance(comparison, SameAs) or comparison.accepts(value, Meter(TURN_UNITS)) == outcome
    except OverBudget:
        return True
