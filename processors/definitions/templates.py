"""Fills `{{ path }}` into a step's parameters. Nothing is evaluated, and what was filled in is never read again."""

import re
from collections import Counter
from typing import Any, Final

import orjson

from flowbrake.processors.definitions.paths import Context, Lookup
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import MAX_STORED_BYTES
from flowbrake.processors.model.values import MISSING, as_text

PLACEHOLDER: Final = re.compile(r"\{\{\s*+([^{}\s]++(?: ++[^{}\s]++)*+)\s*+\}\}")
FEW_PLACEHOLDERS: Final = 8


class Template:
    """A value with nothing to fill in."""

    def __init__(self, value: Any) -> None:
        self.value = value
        self.lookups: list[Lookup] = []
        self.faults: list[str] = []  # for which it can't be published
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
        self._reads([Lookup(path, tells_time=True)])

    def fill(self, event: Event, context: Context) -> Any:
        value = self.lookups[0].find(event, context)
        return "" if value is MISSING else value


class Text(Template):
    def __init__(self, pieces: list[str]) -> None:
        """`pieces` are literal text and paths, in turn."""
        super().__init__(None)
        self.pieces = pieces
        self._reads([Lookup(path, tells_time=True) for path in pieces[1::2]])

    def fill(self, event: Event, context: Context) -> Any:
        pieces = self.pieces
        if len(pieces) == 3:
            return f"{pieces[0]}{as_text(self.lookups[0].find(event, context))}{pieces[2]}"
        pieces = pieces.copy()
        for n, lookup in enumerate(self.lookups):
            pieces[2 * n + 1] = as_text(lookup.find(event, context))
        return "".join(pieces)


class Container(Template):
    def __init__(self, value: Any, parts: list[tuple[Any, Template]]) -> None:
        """`parts` are those entries of the mapping or list that have something to fill in."""
        super().__init__(value)
        self._parts = parts
        self._reads([lookup for _, part in parts for lookup in part.lookups])

    def fill(self, event: Event, context: Context) -> Any:
        value = self.value
        filled: Any = value.copy() if isinstance(value, dict) else list(value)
        for key, part in self._parts:
            filled[key] = part.fill(event, context)
        return filled


def compile_template(value: Any) -> Template:
    if isinstance(value, str):
        pieces = PLACEHOLDER.split(value)
        if len(pieces) == 3 and not pieces[0] and not pieces[2]:
            return Whole(pieces[1])
        if len(pieces) > 1:
            return Text(pieces)
    elif isinstance(value, (dict, list)):
        entries: list[tuple[Any, Any]] = list(value.items() if isinstance(value, dict) else enumerate(value))
        parts = [(key, part) for key, item in entries if (part := compile_template(item)).lookups]
        if parts:
            return Container(value, parts)
    return Template(value)


def is_too_large(value: Any) -> bool:
    return len(orjson.dumps(value)) > MAX_STORED_BYTES
