"""Finds the triggers that an event matches, at a cost that follows the matches and not the number of workflows."""

from collections import Counter
from collections.abc import Iterable
from typing import Final

from flowbrake.processors.definitions.paths import Context, Lookup
from flowbrake.processors.definitions.program import Trigger
from flowbrake.processors.model.events import Event

NOTHING: Final[list[Trigger]] = []


def _literals(trigger: Trigger) -> list[tuple[str, str]]:
    """The (path, text) pairs that an event must have to match."""
    required = trigger.condition.required() if trigger.condition else []
    return [
        (part.lookup.path, part.operand) for part in required if part.name == "eq" and isinstance(part.operand, str)
    ]


def _order(trigger: Trigger) -> tuple[str, int]:
    return trigger.workflow, trigger.index


class _OfOneType:
    """Each trigger is filed under the rarest literal that it requires."""

    def __init__(self, triggers: list[Trigger]) -> None:
        shared = Counter(literal for trigger in triggers for literal in _literals(trigger))
        by_path: dict[str, dict[str, list[Trigger]]] = {}
        self.unfiled: list[Trigger] = []
        for trigger in triggers:
            if literals := _literals(trigger):
                path, text = min(literals, key=shared.__getitem__)
                by_path.setdefault(path, {}).setdefault(text, []).append(trigger)
            else:
                self.unfiled.append(trigger)
        self.filed = [(Lookup(path), by_text) for path, by_text in by_path.items()]


class TriggerIndex:
    def __init__(self, triggers: Iterable[Trigger]) -> None:
        by_type: dict[str, list[Trigger]] = {}
        for trigger in sorted(triggers, key=_order):
            by_type.setdefault(trigger.event, []).append(trigger)
        self._by_type = {type: _OfOneType(triggers) for type, triggers in by_type.items()}

    def candidates(self, event: Event, context: Context) -> list[Trigger]:
        """Those that may match, by workflow id and then in written order."""
        of_type = self._by_type.get(event.type)
        if of_type is None:
            return NOTHING
        candidates = of_type.unfiled
        more: list[Trigger] | None = None
        for lookup, by_text in of_type.filed:
            value = lookup.find(event, context)
            if isinstance(value, str) and (filed := by_text.get(value)) is not None:
                if not candidates:
                    candidates = filed
                elif more is None:
                    more = filed.copy()
                else:
                    more.extend(filed)
        return candidates if more is None else sorted(candidates + more, key=_order)
