"""Reads what stands between `{{` and `}}`: a path, and after it any filters.

A key of an event's data may hold any character. So what is no filter, and not plainly meant as one, stays a path.
"""

import re
from difflib import get_close_matches
from typing import Any, Final

from flowbrake.processors.definitions.filters import FILTERS, Filter
from flowbrake.processors.definitions.paths import Context, Lookup
from flowbrake.processors.definitions.problems import NEAR
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.values import MISSING, clip
from flowbrake.processors.model.work import Meter

MAX_FILTERS: Final = 10
TICKS_A_FILTER: Final = 8
LONGEST_NAME: Final = 20

# Before Python 3.11.5, `(?:...)*+` keeps what a failed round took, so such groups are atomic instead.
_WORDS: Final = r"[^{}\s]++(?>(?: ++[^{}\s]++)*)"
# Only with a filter may it span lines, or have a brace in quotes. No `{{` is passed, which keeps the search linear.
_ARGUMENTS: Final = r"""(?>(?:[^{}'"]|'(?>(?:\\[^{]|[^'{]|\{(?!\{))*)'|"(?>(?:\\[^{]|[^"{]|\{(?!\{))*)")*)"""
_FILTERED: Final = rf"[^{{}}|]++\|\s*+(?:{'|'.join(FILTERS)})\b{_ARGUMENTS}"
PLACEHOLDER: Final = re.compile(rf"\{{\{{\s*+({_WORDS}|{_FILTERED})\s*+\}}\}}")

_QUOTED: Final = r"""'(?>(?:[^'\\]|\\.)*)'|"(?>(?:[^"\\]|\\.)*)\""""
_LITERAL: Final = rf"{_QUOTED}|-?[0-9]{{1,18}}+(?>(?:\.[0-9]{{1,18}}+)?)|true|false"
LITERAL: Final = re.compile(_LITERAL, re.DOTALL)
ARGUMENTS: Final = re.compile(rf"(?:\(\s*+(?:(?:{_LITERAL})\s*+(?>(?:,\s*+(?:{_LITERAL})\s*+)*))?\))?", re.DOTALL)
CALL: Final = re.compile(rf"""\|\s*+([\w-]*+)((?>(?:[^|'"]|{_QUOTED}|['"].*+)*))""", re.DOTALL)
ESCAPE: Final = re.compile(r"""\\([\\'"nt])""")


class Placeholder:
    def __init__(self, written: str, path: str, filters: list[Filter]) -> None:
        self.lookup = Lookup(path, tells_time=True)
        self.filters = filters
        self._as_a_key = Lookup(written) if filters else None

    def find(self, event: Event, context: Context, meter: Meter) -> Any:
        """Raises `OverBudget`."""
        value = MISSING if self._as_a_key is None else self._as_a_key.find(event, context)
        if value is MISSING:
            value = self.lookup.find(event, context)
            for apply in self.filters:
                meter.reserve(TICKS_A_FILTER)
                value = apply(value, meter)
        return "" if value is MISSING else value


def read_placeholder(written: str) -> Placeholder:
    """Raises `ValueError` for a filter that is wrong."""
    path = written.partition("|")[0]
    filters: list[Filter | None] = []
    for call in CALL.finditer(written, len(path)):
        filters.append(_read_filter(call[1], call[2].strip()))
        if len(filters) > MAX_FILTERS:
            if any(filters):
                raise ValueError(f"a placeholder has at most {MAX_FILTERS} filters")
            break
    if not path.strip() or not filters or None in filters:
        return Placeholder(written, written, [])
    return Placeholder(written, path.strip(), [each for each in filters if each is not None])


def _read_filter(name: str, rest: str) -> Filter | None:
    if (form := FILTERS.get(name)) is not None:
        if ARGUMENTS.fullmatch(rest):
            arguments = [_value(literal) for literal in LITERAL.findall(rest)]
            if tuple(map(type, arguments)) in form.signatures:
                return form.make(*arguments)
        raise ValueError(f"`{name}` takes {form.usage}")
    word = name[:LONGEST_NAME].lower()
    if meant := get_close_matches(word, FILTERS, n=1, cutoff=NEAR) or [it for it in FILTERS if word == f"{it}case"]:
        raise ValueError(f"unknown filter `{clip(name, LONGEST_NAME)}`; did you mean `{meant[0]}`?")
    if name and rest.startswith("("):
        raise ValueError(f"unknown filter `{clip(name, LONGEST_NAME)}`; use one of {list_filters()}")
    return None


def list_filters() -> str:
    return ", ".join(f"`{name}`" for name in FILTERS)


def _value(literal: str) -> Any:
    if literal[0] in "'\"":
        return ESCAPE.sub(lambda escape: {"n": "\n", "t": "\t"}.get(escape[1], escape[1]), literal[1:-1])
    if literal in ("true", "false"):
        return literal == "true"
    return float(literal) if "." in literal else int(literal)
