"""The grammar of `where`, `conditions` and `if`. A missing value or a wrong type is never an error, only false."""

import operator
from bisect import bisect_left
from collections.abc import Callable
from typing import Any, Final

import orjson

from flowbrake.processors.definitions.paths import Context, Lookup
from flowbrake.processors.definitions.problems import Path, Problem, unknown
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import MAX_INPUT_BYTES
from flowbrake.processors.model.values import MISSING, quote, same
from flowbrake.processors.model.work import Meter, count_values

Test = Callable[[Any, Any], bool]
CHARACTERS_IN_A_TICK: Final = 64
ITEMS_IN_A_TICK: Final = 4  # where text is looked for
MOST_VALUES: Final = MAX_INPUT_BYTES // 2
SHORT_LIST: Final = 8


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def _ordered(compare: Test) -> Test:
    def test(value: Any, operand: Any) -> bool:
        return (isinstance(value, str) if isinstance(operand, str) else _is_number(value)) and compare(value, operand)

    return test


def _contains(value: Any, operand: Any) -> bool:
    if isinstance(value, str):
        return isinstance(operand, str) and operand in value
    return isinstance(value, list) and _is_among(operand, value)


def _is_among(value: Any, items: list[Any]) -> bool:
    """`in` is quick, but takes `true` for 1."""
    return value in items and (isinstance(value, str) or any(same(value, item) for item in items))


OPERATORS: Final[dict[str, Test]] = {
    "eq": same,
    "ne": lambda value, operand: not same(value, operand),
    "gt": _ordered(operator.gt),
    "gte": _ordered(operator.ge),
    "lt": _ordered(operator.lt),
    "lte": _ordered(operator.le),
    "in": _is_among,
    "contains": _contains,
    "starts_with": lambda value, operand: isinstance(value, str) and value.startswith(operand),
    "exists": lambda value, operand: (value is not MISSING) == operand,
}


def _operand_needed(name: str, operand: Any) -> str | None:
    """What the operator takes, where `operand` is not that and so could never hold."""
    if name in ("gt", "gte", "lt", "lte") and not (isinstance(operand, str) or _is_number(operand)):
        return "a number or text"
    if name == "in" and not isinstance(operand, list):
        return "a list"
    if name == "starts_with" and not isinstance(operand, str):
        return "text"
    if name == "exists" and not isinstance(operand, bool):
        return "true or false"
    return None


class Condition:
    def holds(self, event: Event, context: Context, meter: Meter) -> bool:
        """Raises `OverBudget`."""
        raise NotImplementedError

    def failing(self, event: Event, context: Context, meter: Meter) -> "Condition | None":
        """The clause for which it doesn't hold."""
        return None if self.holds(event, context, meter) else self

    def comparisons(self) -> list["Comparison"]:
        raise NotImplementedError

    def lookups(self) -> list[Lookup]:
        """Every path that it may read."""
        return [part.lookup for part in self.comparisons()]

    def required(self) -> list["Comparison"]:
        """The comparisons without which it can't hold."""
        return []

    def why_not(self, event: Event, context: Context) -> str:
        """Names it, and the values that it read."""
        found = {part.lookup.path: part.lookup.find(event, context) for part in self.comparisons()[:5]}
        values = [f"{path} is {'missing' if value is MISSING else quote(value)}" for path, value in found.items()]
        return f"`{self}` does not hold" + (f": {', '.join(values)}" if values else "")


class Comparison(Condition):
    def __init__(self, path: str, name: str, operand: Any) -> None:
        self.lookup = Lookup(path)
        self.name = name
        self.operand = operand
        self._test: Test = operator.eq if name == "eq" and isinstance(operand, str) else OPERATORS[name]
        self._ticks = _size(operand)

    def holds(self, event: Event, context: Context, meter: Meter) -> bool:
        meter.ticks += self._ticks
        return self._test(self.lookup.find(event, context), self.operand)

    def comparisons(self) -> list["Comparison"]:
        return [self]

    def required(self) -> list["Comparison"]:
        return [self]

    def __str__(self) -> str:
        return f"{self.lookup.path} {self.name} {quote(self.operand)}"


def _size(operand: Any) -> int:
    return 1 + count_values(orjson.dumps(operand)) if isinstance(operand, (list, dict)) else 1


class Search(Comparison):
    """`contains`, the one operator whose cost grows with the event."""

    def holds(self, event: Event, context: Context, meter: Meter) -> bool:
        value = self.lookup.find(event, context)
        meter.ticks += 1
        if isinstance(value, str):
            meter.reserve(len(value) // CHARACTERS_IN_A_TICK)
        elif isinstance(value, list):
            is_text = isinstance(self.operand, str)
            meter.reserve(len(value) // ITEMS_IN_A_TICK if is_text else min(len(value) * self._ticks, MOST_VALUES))
        return _contains(value, self.operand)


class InLongList(Comparison):
    """Sorted lists take a tenth of the memory that sets would."""

    def __init__(self, path: str, operand: list[Any]) -> None:
        super().__init__(path, "in", operand)
        self._texts: list[Any] = sorted([item for item in operand if isinstance(item, str)])
        self._numbers: list[Any] = sorted([item for item in operand if _is_number(item) and item == item])
        self._others: list[Any] = [item for item in operand if not (isinstance(item, str) or _is_number(item))]
        self._ticks = _size(self._others)

    def holds(self, event: Event, context: Context, meter: Meter) -> bool:
        value = self.lookup.find(event, context)
        meter.ticks += self._ticks
        if not (isinstance(value, str) or _is_number(value)):
            return _is_among(value, self._others)
        items = self._texts if isinstance(value, str) else self._numbers
        place = bisect_left(items, value)
        return place < len(items) and bool(items[place] == value)


class Combination(Condition):
    word = ""

    def __init__(self, parts: list[Condition]) -> None:
        self.parts = parts

    def comparisons(self) -> list[Comparison]:
        return [comparison for part in self.parts for comparison in part.comparisons()]

    def __str__(self) -> str:
        return f"{self.word}({', '.join(map(str, self.parts[:5]))}{', …' if len(self.parts) > 5 else ''})"


class AllOf(Combination):
    word = "all"

    def holds(self, event: Event, context: Context, meter: Meter) -> bool:
        meter.ticks += 1
        for part in self.parts:  # noqa: SIM110 - a generator would cost more than the comparisons
            if not part.holds(event, context, meter):
                return False
        return True

    def failing(self, event: Event, context: Context, meter: Meter) -> Condition | None:
        meter.ticks += 1
        for part in self.parts:
            if (clause := part.failing(event, context, meter)) is not None:
                return clause
        return None

    def required(self) -> list[Comparison]:
        return [comparison for part in self.parts for comparison in part.required()]


class AnyOf(Combination):
    word = "any"

    def holds(self, event: Event, context: Context, meter: Meter) -> bool:
        meter.ticks += 1
        return any(part.holds(event, context, meter) for part in self.parts)


class Not(Combination):
    word = "not"

    def holds(self, event: Event, context: Context, meter: Meter) -> bool:
        meter.ticks += 1
        return not self.parts[0].holds(event, context, meter)


def compile_condition(mapping: Any, path: Path, problems: list[Problem]) -> Condition:
    """Adds to `problems` whatever is wrong with the mapping, which stands at `path` in its document."""
    if not isinstance(mapping, dict):
        problems.append(Problem(path, f"a condition is a mapping, not {quote(mapping)}"))
        return AllOf([])
    parts: list[Condition] = []
    for key, value in mapping.items():
        here = (*path, key)
        if key == "not":
            parts.append(Not([compile_condition(value, here, problems)]))
        elif key not in ("any", "all"):
            parts.extend(_comparisons(key, value, here, problems))
        elif isinstance(value, list):
            inner = [compile_condition(item, (*here, n), problems) for n, item in enumerate(value)]
            parts.append(AnyOf(inner) if key == "any" else AllOf(inner))
        else:
            problems.append(Problem(here, f"`{key}` takes a list of conditions, not {quote(value)}"))
    return parts[0] if len(parts) == 1 else AllOf(parts)


def _comparisons(key: str, value: Any, path: Path, problems: list[Problem]) -> list[Condition]:
    if not isinstance(value, dict) or not value:
        return [Comparison(key, "eq", value)]
    comparisons: list[Condition] = []
    for name, operand in value.items():
        if name not in OPERATORS:
            fault = unknown("operator", name, OPERATORS, or_list=True)
            hint = f"To reach into `{key}`, write the path `{key}.{name}`."
            problems.append(Problem((*path, name), f"{fault}{'' if fault.endswith('?') else '.'} {hint}"))
        elif needed := _operand_needed(name, operand):
            problems.append(Problem((*path, name), f"`{name}` takes {needed}, not {quote(operand)}"))
        elif name == "in" and len(operand) > SHORT_LIST:
            comparisons.append(InLongList(key, operand))
        else:
            comparisons.append((Search if name == "contains" else Comparison)(key, name, operand))
    return comparisons
