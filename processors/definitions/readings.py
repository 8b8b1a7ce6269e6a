"""What conditions read of an event, for the log: enough to explain a decision, and no more of the event than that."""

from typing import Any, Final

from flowbrake.processors.definitions.conditions import Condition
from flowbrake.processors.definitions.paths import Context, Lookup
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import MISSING, to_json

MAX_PATHS: Final = 12
MAX_TEXT: Final = 120
MAX_ITEMS: Final = 5
MORE: Final = "…"
AN_OBJECT: Final = "{…}"
A_LIST: Final = "[…]"


class Reading:
    def __init__(self, conditions: list[Condition | None]) -> None:
        self.lookups: list[Lookup] = []
        for condition in conditions:
            for lookup in [] if condition is None else condition.lookups():
                if len(self.lookups) == MAX_PATHS:
                    return
                if len(lookup.path) <= MAX_TEXT and lookup.path not in [each.path for each in self.lookups]:
                    self.lookups.append(lookup)

    def of(self, event: Event, context: Context) -> Json:
        """`read`, the values by their paths, and `missing`, the paths that had none. Neither is ever empty."""
        read: Json = {}
        missing: list[str] = []
        for lookup in self.lookups:
            value = lookup.find(event, context)
            if value is MISSING:
                missing.append(lookup.path)
            else:
                read[lookup.path] = _gist(value)
        found: Json = {"read": read} if read else {}
        if missing:
            found["missing"] = missing
        return found


class Opening:
    """What the first entry says of a start by one trigger: further members of its `data`, each after a comma."""

    def __init__(self, index: int, type: str | None, where: Condition | None, conditions: Condition | None) -> None:
        """`type` is None where events of any type may set it off."""
        self._trigger = "" if index < 0 else f',"trigger":{index}'
        self._reading = Reading([where, conditions])
        self.if_matched = ""
        """All of it, where a match leaves nothing to find out. That is the usual case, and costs an event nothing."""
        required = [] if where is None else where.required()
        literals = {it.lookup.path: it.operand for it in required if it.name == "eq" and isinstance(it.operand, str)}
        paths = [lookup.path for lookup in self._reading.lookups]
        if type is not None and all(path in literals for path in paths):
            self.if_matched = self._text(
                type, {"read": {path: _gist(literals[path]) for path in paths}} if paths else {}
            )

    def of(self, event: Event, context: Context) -> str:
        return self._text(event.type, self._reading.of(event, context))

    def _text(self, type: str, found: Json) -> str:
        text = f',"event_type":{to_json(type)}{self._trigger}'
        return f"{text},{to_json(found)[1:-1]}" if found else text


def _gist(value: Any) -> Any:
    if not isinstance(value, list):
        return _short(value)
    items = [_short(item) for item in value[:MAX_ITEMS]]
    return [*items, MORE] if len(value) > MAX_ITEMS else items


def _short(value: Any) -> Any:
    if isinstance(value, str):
        if len(value) <= MAX_TEXT:
            return value
        start = value[: MAX_TEXT - 1]
        return (start.rpartition(" ")[0] or start) + MORE  # between words: an erasure can't find half a name
    if isinstance(value, dict) and value:
        return AN_OBJECT
    return A_LIST if isinstance(value, list) and value else value
