"""Turns a row, as it was and as it is, into the events that say what changed."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from .encoding import dumps
from .messages import Event


def changes(
    old: Mapping[str, Any] | None, new: Mapping[str, Any] | None, *, tags: str = "tags", **attributes: Any
) -> list[Event]:
    """`old` is None for a new record, and `new` for one that is gone. `attributes` are those of `Event`.

    A field that `new` lacks is unchanged. The field named by `tags`, while it is a list or a set, gives tag events.
    With an `id`, the events get `id:0`, `id:1` and so on.
    """
    found = _differences(_as_sent(old, tags), _as_sent(new, tags), tags)
    attributes.setdefault("time", datetime.now(UTC))
    stem = attributes.pop("id", None)
    events = []
    for number, (kind, data) in enumerate(found):
        if stem is not None:
            attributes["id"] = f"{stem}:{number}"
        events.append(Event(type=kind, data=data, **attributes))
    return events


def _as_sent(row: Mapping[str, Any] | None, tags: str) -> dict[str, Any] | None:
    """A copy, so that rows compare as the engine would see them, and a later edit can't reach an unsent event."""
    if row is None:
        return None
    listed = {tags: sorted(row[tags], key=str)} if isinstance(row.get(tags), set | frozenset) else {}
    return dict(json.loads(dumps({**row, **listed})))


def _differences(old: dict[str, Any] | None, new: dict[str, Any] | None, tags: str) -> list[tuple[str, dict[str, Any]]]:
    if new is None:
        return [] if old is None else [("record.archived", {})]
    if old is None:
        return [("record.created", new)]
    found: list[tuple[str, dict[str, Any]]] = []
    for field, value in new.items():
        before = old.get(field)
        if field == tags and isinstance(before, list | None) and isinstance(value, list | None):
            found += [("tag.removed", {"tag": tag}) for tag in _missing(before or [], value or [])]
            found += [("tag.added", {"tag": tag}) for tag in _missing(value or [], before or [])]
        elif not _same(before, value):
            found.append(("field.changed", {"field": field, "old": before, "new": value}))
    # First, so that a workflow which one field starts finds the others already changed.
    return [("record.updated", new), *found] if found else []


def _missing(these: list[Any], others: list[Any]) -> list[Any]:
    return [tag for index, tag in enumerate(these) if tag not in others and tag not in these[:index]]


def _same(one: Any, other: Any) -> bool:
    """As `==`, but `true` is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(value, other[key]) for key, value in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)
