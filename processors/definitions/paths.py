"""A dotted path. It is looked up in an execution's saved answers, then in the event, and last in what is around it."""

import sys
from typing import Any, Final

from flowbrake.processors.model.events import Event
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import MISSING

ENVELOPE: Final = frozenset(("id", "workspace", "type", "source", "subject", "time", "data", "conversation", "party"))


class Context:
    """What a path can name besides the event. As it is, that is the answers alone; each method may give `MISSING`."""

    def __init__(self, answers: Json | None) -> None:
        self.answers = answers

    def field(self, subject: str, parts: list[str]) -> Any:
        """What follows `record.`"""
        return MISSING

    def calendar(self, name: str) -> Any:
        return MISSING

    def now(self) -> Any:
        return MISSING


class Lookup:
    def __init__(self, path: str, *, tells_time: bool = False) -> None:
        """Only a template's `tells_time`, by the path `now`."""
        self.path = sys.intern(path)  # so that workflows share the few names that they read
        self._parts = [sys.intern(part) for part in path.split(".")]
        self._in_envelope = len(self._parts) > 1 and self._parts[0] == "event"
        self._is_subject = path == "event.subject"
        self._is_now = tells_time and path == "now"
        self._is_plain = len(self._parts) == 1 and not self._is_now
        self.names_a_field = len(self._parts) > 1 and self._parts[0] == "record"
        self.names_a_calendar = len(self._parts) == 2 and self._parts[0] == "calendar"

    @property
    def root(self) -> str:
        return self._parts[0]

    def find(self, event: Event, context: Context) -> Any:
        """The value, or `MISSING`."""
        if answers := context.answers:
            saved = descend(answers, self._parts)
            if saved is not MISSING:
                return saved
        if self._is_plain:
            return event.data.get(self.path, MISSING)
        if self._is_subject:  # the usual part of the envelope
            return event.subject
        if self._in_envelope:
            return descend(_attribute(event, self._parts[1]), self._parts[2:])
        value = descend(event.data, self._parts)
        if value is not MISSING:
            return value
        if self.names_a_field:
            return context.field(event.subject, self._parts[1:])
        if self.names_a_calendar:
            return context.calendar(self._parts[1])
        return context.now() if self._is_now else MISSING


def _attribute(event: Event, name: str) -> Any:
    if name == "priority":
        return "low" if event.low else "regular"
    value = getattr(event, name) if name in ENVELOPE else None
    return MISSING if value is None else value


def descend(value: Any, parts: list[str]) -> Any:
    for part in parts:
        if isinstance(value, dict):
            value = value.get(part, MISSING)
        elif isinstance(value, list) and part.isdecimal() and len(part) < 10 and int(part) < len(value):
            value = value[int(part)]
        else:
            return MISSING
    return value


def save_answer(answers: Json, path: str, value: Any) -> None:
    """`MISSING` removes what an earlier lap saved there."""
    *parents, name = path.split(".")
    for part in parents:
        inner = answers.get(part)
        answers[part] = dict(inner) if isinstance(inner, dict) else {}  # it may be an event's, which others share
        answers = answers[part]
    if value is MISSING:
        answers.pop(name, None)
    else:
        answers[name] = value
