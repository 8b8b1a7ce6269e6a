"""Events to try a draft on: one made from its trigger, and recent ones as far as the log knows them."""

from collections.abc import Container, Iterator
from itertools import islice
from typing import Any, Final, NamedTuple

from flowbrake.console.history import LogFilter, Workspace
from flowbrake.console.pages.editing.documents import to_yaml
from flowbrake.processors.definitions.paths import save_answer
from flowbrake.processors.definitions.templates import compile_template, texts_in
from flowbrake.processors.model.limits import MAX_DEPTH
from flowbrake.processors.model.port import Json

ENTRIES_READ: Final = 500  # many may be of wake-ups or skips, which say nothing of an event
RECENT_OF_EACH: Final = 8
MAX_STAND_INS: Final = 50
SUBJECT: Final = "record:1"
CHAT: Final = {"source": "contact", "conversation": "chat:1"}
_NOT_IN_DATA: Final = ("event", "record", "calendar", "now")
_ENVELOPE: Final = ("source", "subject", "conversation", "party", "priority")


class Recent(NamedTuple):
    type: str
    subject: str
    text: str


def example_for(definitions: list[Json]) -> str:
    """For the first of them. With no trigger that an event can match it has no `type`, and so is a start by hand."""
    definition = next(iter(definitions), {})
    for trigger in definition.get("triggers") or ():
        if "event" in trigger:
            where, conditions = trigger.get("where") or {}, definition.get("conditions") or {}
            values = _stand_ins(definition, {*where, *conditions}) | _literals(where) | _literals(conditions)
            envelope = {"type": trigger["event"], "subject": SUBJECT}
            return to_yaml(_event(envelope | (CHAT if trigger["event"] == "message.received" else {}), values))
        if "when" in trigger:
            values = {path.removeprefix("record."): value for path, value in _literals(trigger["when"]).items()}
            return to_yaml(_event({"type": "record.updated", "subject": SUBJECT}, values))
    return to_yaml({"subject": SUBJECT})


def _literals(condition: Json | None) -> Json:
    """A value that meets each clause, where the clause names one."""
    values = {}
    for path, wanted in (condition or {}).items():
        if path in ("any", "all", "not"):
            continue
        if not isinstance(wanted, dict):
            values[path] = wanted
        elif named := [wanted[it] for it in ("eq", "gte", "lte", "contains", "starts_with") if it in wanted]:
            values[path] = named[0]
        elif wanted.get("in"):
            values[path] = wanted["in"][0]
        elif isinstance(wanted.get("gt"), int | float):
            values[path] = wanted["gt"] + 1
        elif isinstance(wanted.get("lt"), int | float):
            values[path] = wanted["lt"] - 1
        elif wanted.get("exists"):
            values[path] = _stand_in(path)
    return values


def _stand_ins(definition: Json, tested: Container[str]) -> Json:
    """For what the steps fill in from the event's data, so that a trial shows where each value goes."""
    steps = definition.get("steps")
    answers = [text.partition(".")[0] for path, text in texts_in(steps, ()) if path[-1] == "save_as"]
    read = (it for it in compile_template(steps).lookups if it.root not in (*_NOT_IN_DATA, *answers))
    return {it.path: _stand_in(it.path) for it in islice(read, MAX_STAND_INS) if it.path not in tested}


def _stand_in(path: str) -> str:
    return f"<{path.rpartition('.')[2]}>"


def _event(envelope: Json, values: dict[str, Any]) -> Json:
    data: Json = {}
    for path, value in values.items():
        root, _, rest = path.partition(".")
        if root == "event" and rest in _ENVELOPE:
            envelope[rest] = value
        elif (root != "event" or rest.startswith("data.")) and path.count(".") < MAX_DEPTH:
            save_answer(data, path.removeprefix("event.data."), value)
    return envelope | ({"data": data} if data else {})


def recent_events(workspace: Workspace, workflow: str) -> list[Recent]:
    """The workflow's own come first."""
    found = [islice(_recent(workspace, each), RECENT_OF_EACH) for each in dict.fromkeys((workflow, ""))]
    return list(dict.fromkeys(event for events in found for event in events))


def _recent(workspace: Workspace, workflow: str) -> Iterator[Recent]:
    wanted = LogFilter(workflow=workflow or None, executions_only=True, shadow=None)
    events: dict[str, tuple[Json, Json]] = {}
    for item in workspace.latest_log(wanted, limit=ENTRIES_READ).items:
        entry = item.event
        data = entry["data"]
        if data.get("event_type") and data.get("trigger") is not None:
            envelope = {"type": data["event_type"], "source": data["initiated_by"]}
            envelope |= {key: entry[key] for key in ("subject", "conversation", "party") if key in entry}
            events.setdefault(data["event"], (envelope, {}))[1].update(data.get("read") or {})
    for envelope, values in events.values():
        yield Recent(envelope["type"], envelope.get("subject", ""), to_yaml(_event(envelope, values)))
