"""A dotted path, looked up in an execution's saved answers and then in the event."""

import sys
from typing import Any, Final

from flowbrake.processors.model.events import Event
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import MISSING

ENVELOPE: Final = frozenset(("id", "workspace", "type", "source", "subject", "time", "data", "conversation", "party"))


class Lookup:
    def __init__(self, path: str) -> None:
        self.path = sys.intern(path)  # so that workflows share the few names that they read
        self._parts = [sys.intern(part) for part in path.split(".")]
        self._in_envelope = len(self._parts) > 1 and self._parts[0] == "event"
        self._is_subject = path == "event.subject"
        self._is_plain = len(self._parts) == 1

    @property
    def root(self) -> str:
        return self._parts[0]

    def find(self, event: Event, answers: Json | None) -> Any:
        """The value, or `MISSING`."""
        if answers:
            saved = _descend(answers, self._parts)
            if saved is not MISSING:
                return saved
        if self._is_plain:
            return event.data.get(self.path, MISSING)
        if self._is_subject:  # the usual part of the envelope
            return event.subject
        if self._in_envelope:
            return _descend(_attribute(event, self._parts[1]), self._parts[2:])
        return _descend(event.data, self._parts)


def _attribute(event: Event, name: str) -> Any:
    if name == "priority":
        return "low" if event.low else "regular"
    value = getattr(event, name) if name in ENVELOPE else None
    return MISSING if value is None else value


def _descend(value: Any, parts: list[str]) -> Any:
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
        if not isinstance(answers.get(part), dict):
            answers[part] = {}
        answers = answers[part]
    if value is MISSING:
        answers.pop(name, None)
    else:
        answers[name] = value
