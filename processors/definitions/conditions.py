"""The grammar of `where`, `conditions` and `if`. A missing value or a wrong type is never an error, only false."""

import operator
from bisect import bisect_left
from collections.abc import Callable
from typing import Any, Final, final

import orjson

from flowbrake.processors.definitions.folding import are_same, fold
from flowbrake.processors.definitions.paths import Context, Lookup
from flowbrake.processors.definitions.patterns import Pattern, Patterns
from flowbrake.processors.definitions.problems import Path, Problem, unknown
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import INPUT_UNITS, MAX_INPUT_BYTES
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
"""Those that need no more than the value and the operand as it is written."""
KEYS: Final = (*OPERATORS, "matches", "same_as", "ignore_case")


def _operand_needed(name: str, operand: Any) -> str | None:
    """What the operator takes, where `operand` is not that and so could never hold."""
    if name in ("gt", "gte", "lt", "lte") and not (isinstance(operand, str) or _is_number(operand)):
        return "a number or text"
    if name == "in" and not isinstance(operand, list):
        return "a list"
    if name in ("starts_with", "matches") and not isinstance(operand, str):
        return "text"
    if name == "same_as" and (not isinstance(operand, str) or not operand or "{{" in operand):
        return "a path with no braces, such as `record.owner`"
    if name in ("exists", "ignore_case") and not isinstance(operand, bool):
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
        raise NotImplementedError

    def required(self) -> list["Comparison"]:
        """The comparisons without which it can't hold."""
        return []

    def why_not(self, event: Event, context: Context) -> str:
        """Names it, and the values that it read."""
        found = {lookup.path: lookup.find(event, context) for lookup in self.lookups()[:5]}
        values = [f"{path} is {'missing' if value is MISSING else quote(value)}" for path, value in found.items()]
        return f"`{self}` does not hold" + (f": {', '.join(values)}" if values else "")


class Comparison(Condition):
    """Its `name` is one of `OPERATORS` only where that operator alone decides, so an index may rely on `eq`."""

    def __init__(self, path: str, name: str, operand: Any) -> None:
        self.lookup = Lookup(path)
        self.name = name
        self.operand = operand
        self._test: Test = operator.eq if name == "eq" and isinstance(operand, str) else OPERATORS.get(name, same)
        self._ticks = _size(operand)

    def holds(self, event: Event, context: Context, meter: Meter) -> bool:
        meter.ticks += self._ticks
        return self._test(self.lookup.find(event, context), self.operand)

    def accepts(self, value: Any, meter: Meter) -> bool:
        """Whether it holds where its path has this value."""
        meter.ticks += self._ticks
        return self._test(value, self.operand)

    def comparisons(self) -> list["Comparison"]:
        return [self]

    def lookups(self) -> list[Lookup]:
        return [self.lookup]

    def required(self) -> list["Comparison"]:
        return [self]

    def __str__(self) -> str:
        return f"{self.lookup.path} {self.name} {quote(self.operand)}"


def _size(operand: Any) -> int:
    return 1 + count_values(orjson.dumps(operand)) if isinstance(operand, (list, dict)) else 1


class Special(Comparison):
    """One that has an `accepts` of its own."""

    def holds(self, event: Event, context: Context, meter: Meter) -> bool:
        return self.accepts(self.lookup.find(event, context), meter)


@final
class Search(Comparison):
    """`contains`, whose cost grows with the event."""

    def holds(self, event: Event, context: Context, meter: Meter) -> bool:
        return self.accepts(self.lookup.find(event, context), meter)  # in a final class, this compiles to a direct call

    def accepts(self, value: Any, meter: Meter) -> bool:
        meter.ticks += 1
        if isinstance(value, str):
            meter.reserve(len(value) // CHARACTERS_IN_A_TICK)
        elif isinstance(value, list):
            is_text = isinstance(self.operand, str)
            meter.reserve(len(value) // ITEMS_IN_A_TICK if is_text else min(len(value) * self._ticks, MOST_VALUES))
        return _contains(value, self.operand)


class InLongList(Special):
    """Sorted lists take a tenth of the memory that sets would."""

    def __init__(self, path: str, operand: list[Any]) -> None:
        super().__init__(path, "in", operand)
        self._texts: list[Any] = sorted([item for item in operand if isinstance(item, str)])
        self._numbers: list[Any] = sorted([item for item in operand if _is_number(item) and item == item])
        self._others: list[Any] = [item for item in operand if not (isinstance(item, str) or _is_number(item))]
        self._ticks = _size(self._others)

    def accepts(self, value: Any, meter: Meter) -> bool:
        meter.ticks += self._ticks
        if not (isinstance(value, str) or _is_number(value)):
            return _is_among(value, self._others)
        items = self._texts if isinstance(value, str) else self._numbers
        place = bisect_left(items, value)
        return place < len(items) and bool(items[place] == value)


class Caseless(Special):
    """`exact` is the same comparison with its operand folded, and is put to the folded value."""

    def __init__(self, path: str, name: str, operand: Any) -> None:
        super().__init__(path, _named(name, True), operand)
        self.exact = _exact(path, name, fold(operand, Meter(INPUT_UNITS)))

    def accepts(self, value: Any, meter: Meter) -> bool:
        meter.ticks += 2
        return self.exact.accepts(fold(value, meter), meter)


class Matches(Special):
    def __init__(self, path: str, operand: str, ignore_case: bool, patterns: Patterns) -> None:
        super().__init__(path, _named("matches", ignore_case), operand)
        self._pattern: Pattern = patterns.compile(operand, ignore_case)

    def accepts(self, value: Any, meter: Meter) -> bool:
        meter.ticks += 1
        return isinstance(value, str) and self._pattern.is_in(value, meter)


class SameAs(Comparison):
    def __init__(self, path: str, operand: str, ignore_case: bool) -> None:
        super().__init__(path, _named("same_as", ignore_case), operand)
        self._other = Lookup(operand)
        self._ignores_case = ignore_case

    def holds(self, event: Event, context: Context, meter: Meter) -> bool:
        meter.ticks += 3
        value, other = self.lookup.find(event, context), self._other.find(event, context)
        if value is MISSING or other is MISSING:
            return False
        if self._ignores_case:
            value, other = fold(value, meter), fold(other, meter)
        return are_same(value, other, meter)

    def accepts(self, value: Any, meter: Meter) -> bool:
        raise TypeError("one value doesn't decide `same_as`")

    def lookups(self) -> list[Lookup]:
        return [self.lookup, self._other]

    def __str__(self) -> str:
        return f"{self.lookup.path} {self.name} {self.operand}"


def _named(name: str, ignore_case: bool) -> str:
    return f"{name} (in any case)" if ignore_case else name


class Combination(Condition):
    word = ""

    def __init__(self, parts: list[Condition]) -> None:
        self.parts = parts

    def comparisons(self) -> list[Comparison]:
        return [comparison for part in self.parts for comparison in part.comparisons()]

    def lookups(self) -> list[Lookup]:
        return [lookup for part in self.parts for lookup in part.lookups()]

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


def compile_condition(mapping: Any, path: Path, problems: list[Problem], patterns: Patterns) -> Condition:
    """Adds to `problems` whatever is wrong with the mapping, which stands at `path` in its document."""
    if not isinstance(mapping, dict):
        problems.append(Problem(path, f"a condition is a mapping, not {quote(mapping)}"))
        return AllOf([])
    parts: list[Condition] = []
    for key, value in mapping.items():
        here = (*path, key)
        if key == "not":
            parts.append(Not([compile_condition(value, here, problems, patterns)]))
        elif key not in ("any", "all"):
            parts.extend(_comparisons(key, value, here, problems, patterns))
        elif isinstance(value, list):
            inner = [compile_condition(item, (*here, n), problems, patterns) for n, item in enumerate(value)]
            parts.append(AnyOf(inner) if key == "any" else AllOf(inner))
        else:
            problems.append(Problem(here, f"`{key}` takes a list of conditions, not {quote(value)}"))
    return parts[0] if len(parts) == 1 else AllOf(parts)


def _comparisons(key: str, value: Any, path: Path, problems: list[Problem], patterns: Patterns) -> list[Condition]:
    if not isinstance(value, dict) or not value:
        return [Comparison(key, "eq", value)]
    comparisons: list[Condition] = []
    ignore_case = value.get("ignore_case") is True
    for name, operand in value.items():
        if name not in KEYS:
            fault = unknown("operator", name, KEYS)
            if not fault.endswith("?"):
                fault += "; use one of " + ", ".join([f"`{each}`" for each in KEYS])
            hint = f"To reach into `{key}`, write the path `{key}.{name}`."
            problems.append(Problem((*path, name), f"{fault}{'' if fault.endswith('?') else '.'} {hint}"))
        elif needed := _operand_needed(name, operand):
            problems.append(Problem((*path, name), f"`{name}` takes {needed}, not {quote(operand)}"))
        elif name == "ignore_case":
            if len(value) == 1:
                problems.append(Problem((*path, name), "`ignore_case` goes beside an operator, such as `eq`"))
        elif name == "matches":
            try:
                comparisons.append(Matches(key, operand, ignore_case, patterns))
            except ValueError as error:
                problems.append(Problem((*path, name), f"`matches` can't use the pattern {quote(operand)}: {error}"))
        elif name == "same_as":
            comparisons.append(SameAs(key, operand, ignore_case))
        elif ignore_case and isinstance(operand, (str, list, dict)):
            comparisons.append(Caseless(key, name, operand))
        else:
            comparisons.append(_exact(key, name, operand))
    return comparisons


def _exact(path: str, name: str, operand: Any) -> Comparison:
    if name == "in" and len(operand) > SHORT_LIST:
        return InLongList(path, operand)
    return (Search if name == "contains" else Comparison)(path, name, operand)
