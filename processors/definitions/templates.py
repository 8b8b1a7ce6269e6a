"""Fills `{{ path }}` into a step's parameters. Only filters are evaluated, and filled-in text is never read again."""

import sys
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Final

import orjson
from librt.vecs import vec

from flowbrake.processors.definitions.paths import Context, Lookup
from flowbrake.processors.definitions.placeholders import PLACEHOLDER as PLACEHOLDER
from flowbrake.processors.definitions.placeholders import Placeholder, read_placeholder
from flowbrake.processors.definitions.problems import Path
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import MAX_ID_LENGTH, MAX_STORED_BYTES, TURN_UNITS
from flowbrake.processors.model.values import MISSING, as_text, clip
from flowbrake.processors.model.work import Meter, OverBudget

FEW_PLACEHOLDERS: Final = 8
SHARED_LOOKUPS: Final = 1024
MAX_FAULTS: Final = 5  # each takes long to explain


class Fault:
    def __init__(self, written: str, why: str) -> None:
        """`written` is the placeholder, without its braces."""
        self.written = written
        self.why = why

    def __str__(self) -> str:
        return f"in `{show(self.written)}`, {self.why}"

    def place_in(self, spec: Any) -> Path:
        """Where it stands in a step as that is written."""
        return next((path for path, text in texts_in(spec, ()) if self.written in PLACEHOLDER.findall(text)), ())


def show(written: str) -> str:
    return "{{ " + clip(" ".join(written.split()), 80) + " }}"


def texts_in(value: Any, path: Path) -> Iterator[tuple[Path, str]]:
    if isinstance(value, str):
        yield path, value
    for key, item in _entries(value):
        yield from texts_in(item, (*path, key))


def _entries(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, list) else []


def _lookup(path: str) -> Lookup:
    """Workflows read the same few paths, and share them."""
    return _shared_lookup(path) if len(path) <= MAX_ID_LENGTH else Lookup(path, tells_time=True)


@lru_cache(SHARED_LOOKUPS)
def _shared_lookup(path: str) -> Lookup:
    return Lookup(path, tells_time=True)


class Template:
    """A value with nothing to fill in."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.lookups: list[Lookup] = []
        self.faults: list[Fault] = []  # for which it can't be published
        self._has_many = False

    def _reads(self, lookups: list[Lookup]) -> None:
        self.lookups, self._has_many = lookups, len(lookups) > FEW_PLACEHOLDERS

    def fill(self, event: Event, context: Context) -> Any:
        return self.value

    def would_overflow(self, event: Event, context: Context) -> bool:
        """Tells, without building it, that many copies of a large value would pass the limit."""
        if not self._has_many:
            return False
        size = 0
        for path, copies in Counter(lookup.path for lookup in self.lookups).items():
            size += copies * len(as_text(Lookup(path, tells_time=True).find(event, context)))
            if size > MAX_STORED_BYTES:
                return True
        return False


class Whole(Template):
    """One placeholder and nothing else, which keeps its value's type."""

    def __init__(self, path: str) -> None:
        super().__init__(None)
        self._reads([_lookup(path)])

    def fill(self, event: Event, context: Context) -> Any:
        value = self.lookups[0].find(event, context)
        return "" if value is MISSING else value


class Text(Template):
    def __init__(self, pieces: list[str]) -> None:
        """`pieces` are literal text and paths, in turn."""
        super().__init__(None)
        self.pieces = pieces
        self._reads([_lookup(path) for path in pieces[1::2]])
        # The usual text has one placeholder. Each list that it can do without is a miss of the processor's cache.
        self._only = self.lookups[0] if len(pieces) == 3 else None
        self._before, self._after = pieces[0], pieces[-1]

    def fill(self, event: Event, context: Context) -> Any:
        if self._only is not None:
            return f"{self._before}{as_text(self._only.find(event, context))}{self._after}"
        pieces = self.pieces.copy()
        for n, lookup in enumerate(self.lookups):
            pieces[2 * n + 1] = as_text(lookup.find(event, context))
        return "".join(pieces)


class Container(Template):
    def __init__(self, value: Any, parts: list[tuple[Any, Template]]) -> None:
        """`parts` are those entries of the mapping or list that have something to fill in."""
        super().__init__(value)
        self._places = tuple([sys.intern(key) if isinstance(key, str) else key for key, _ in parts])
        self._parts = vec[Template]([part for _, part in parts])
        self._reads([lookup for _, part in parts for lookup in part.lookups])

    def fill(self, event: Event, context: Context) -> Any:
        value = self.value
        filled: Any = value.copy() if isinstance(value, dict) else list(value)
        for number in range(len(self._parts)):
            filled[self._places[number]] = self._parts[number].fill(event, context)
        return filled


class Filtered(Template):
    """One that has filters. Each placeholder is worked out once, and `shape` then reads the results by number."""

    def __init__(self, shape: Template, placeholders: dict[str, Placeholder]) -> None:
        super().__init__(None)
        self.shape = shape
        self._placeholders = placeholders
        self.lookups = [placeholders[lookup.path].lookup for lookup in shape.lookups]

    def fill(self, event: Event, context: Context) -> Any:
        """For a caller with no budget to charge. None where it would be too large, or too much work."""
        try:
            return self.fill_within(event, context, Meter(TURN_UNITS))
        except OverBudget:
            return None

    def fill_within(self, event: Event, context: Context, meter: Meter) -> Any:
        """None where it would be too large. Raises `OverBudget`."""
        results = Context({number: it.find(event, context, meter) for number, it in self._placeholders.items()})
        return None if self.shape.would_overflow(event, results) else self.shape.fill(event, results)


def compile_template(value: Any) -> Template:
    """A placeholder with a fault is a path, so that a stored definition loads whatever it holds."""
    template = _compile(value, {})
    if not any("|" in lookup.path for lookup in template.lookups):
        return template
    placeholders: dict[str, Placeholder] = {}
    numbers: dict[str, str] = {}
    faults: list[Fault] = []
    for lookup in template.lookups:
        if lookup.path not in numbers:
            number = numbers[lookup.path] = str(len(numbers))
            placeholders[number] = _read(lookup.path, faults)
    if any(placeholder.filters for placeholder in placeholders.values()):
        template = Filtered(_compile(value, numbers), placeholders)
    template.faults = faults
    return template


def _read(written: str, faults: list[Fault]) -> Placeholder:
    if len(faults) < MAX_FAULTS:
        try:
            return read_placeholder(written)
        except ValueError as error:
            faults.append(Fault(written, str(error)))
    return Placeholder(written, written, [])


def _compile(value: Any, renamed: dict[str, str]) -> Template:
    if isinstance(value, str):
        pieces = PLACEHOLDER.split(value)
        if renamed:
            pieces[1::2] = [renamed[path] for path in pieces[1::2]]
        if len(pieces) == 3 and not pieces[0] and not pieces[2]:
            return Whole(pieces[1])
        if len(pieces) > 1:
            return Text(pieces)
    elif parts := [(key, part) for key, item in _entries(value) if (part := _compile(item, renamed)).lookups]:
        return Container(value, parts)
    return Template(value)


def is_too_large(value: Any) -> bool:
    return len(orjson.dumps(value)) > MAX_STORED_BYTES
