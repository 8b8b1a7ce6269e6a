"""The `step.result` event, which tells the engine what became of a step."""

import json
from typing import Any, Final

from .encoding import dumps
from .messages import Event, Step

# The engine's limit, repeated because the client imports none of it. A test keeps them equal.
MAX_DEPTH: Final = 64

_MAX_ERROR_LENGTH: Final = 1000


class FinalFailure(Exception):
    """Raised by a handler where another attempt would fail too, so that a `try` goes straight to its `else`."""


class Failing:
    """The plain steps that failed last time. Unless it hears of their next success, the engine counts on "in a row"."""

    def __init__(self) -> None:
        self._places: set[tuple[str, str, int]] = set()

    def note(self, step: Step) -> None:
        if step.attempt is None:
            self._places.add(_place(step))

    def recovers(self, step: Step) -> bool:
        """True once after each failure."""
        had_failed = _place(step) in self._places
        self._places.discard(_place(step))
        return had_failed


def _place(step: Step) -> tuple[str, str, int]:
    return step.workspace, step.workflow, step.seq


def success(step: Step, value: object = None) -> Event:
    """A value that can't be sent makes it a final failure: the action has happened, and must not be repeated."""
    try:
        event = _result(step, "ok", {"ok": True, "value": json.loads(dumps(value))})
        if _depth(json.loads(event.encode())) > MAX_DEPTH:
            raise ValueError(f"It is nested more than {MAX_DEPTH} levels deep.")
    except (TypeError, ValueError) as error:
        return failure(step, FinalFailure(f"The step was carried out, but its value can't be sent. {error}"))
    return event


def failure(step: Step, error: Exception) -> Event:
    final = isinstance(error, FinalFailure)
    text = str(error) if final else f"{type(error).__name__}: {error}".removesuffix(": ")
    sendable = text[:_MAX_ERROR_LENGTH].encode(errors="replace").decode()
    return _result(step, "failed", {"ok": False, "error": sendable} | ({"retry": False} if final else {}))


def _result(step: Step, outcome: str, data: dict[str, Any]) -> Event:
    return step.mutation("step.result", {"step": step.id, **data}, id=f"{step.id}:{outcome}")


def _depth(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0
