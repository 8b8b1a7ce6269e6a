"""Definitions and policies as YAML text, how two of them differ, and how two edits of one go together."""

import difflib
from typing import Any, Final

from flowbrake import yamltext
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import MISSING, same

_FIRST: Final = ("id", "do", "event", "when", "schedule", "preset", "status", "triggers", "conditions", "if")
_LAST: Final = ("action", "then", "else", "steps")
_RANKS: Final = {key: n for n, key in enumerate(_FIRST, -len(_FIRST))} | {key: n for n, key in enumerate(_LAST, 1)}


class Clash(Exception):
    """Both edits changed the same part."""


def to_yaml(value: object) -> str:
    return "" if value == {} else yamltext.to_yaml(value)


def diff(before: Json, after: Json) -> list[str]:
    """The lines of a unified diff. Both sides are put in one order, since that of keys means nothing."""
    old, new = (to_yaml(_in_order(each)).splitlines() for each in (before, after))
    return [] if same(before, after) else list(difflib.unified_diff(old, new, lineterm=""))[2:]


def _in_order(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _in_order(value[key]) for key in sorted(value, key=lambda key: (_RANKS.get(key, 0), key))}
    return [_in_order(item) for item in value] if isinstance(value, list) else value


def merge(base: Any, mine: Any, theirs: Any) -> Any:
    """Both edits of `base` in one. Raises `Clash`."""
    if same(mine, base):
        return theirs
    if same(theirs, base) or same(theirs, mine):
        return mine
    sides = (base, mine, theirs)
    if all(isinstance(side, dict) for side in sides):
        parts = {key: merge(*(side.get(key, MISSING) for side in sides)) for key in {**mine, **theirs, **base}}
        return {key: part for key, part in parts.items() if part is not MISSING}
    if not all(map(_is_named_list, sides)):
        raise Clash
    by_id = merge(*({item["id"]: item for item in side} for side in sides))
    order = merge(*([item["id"] for item in side] for side in sides))
    return [by_id[id] for id in order]


def _is_named_list(value: Any) -> bool:
    """Only steps with ids of their own can be told from one another after a move."""
    if not isinstance(value, list):
        return False
    ids = [item.get("id") if isinstance(item, dict) else None for item in value]
    return all(isinstance(id, str | int) for id in ids) and len(set(ids)) == len(ids)
