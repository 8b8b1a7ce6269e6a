"""Folds events into what the engine remembers of a record."""

from typing import Any, Final

import orjson

from flowbrake.processors.definitions.remembered import REMEMBER, REMEMBER_FOR
from flowbrake.processors.executions.notices import Notice
from flowbrake.processors.guards.kit.guard import Arrival
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import DAY, KIB
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import MISSING, same
from flowbrake.processors.model.work import weigh
from flowbrake.processors.pipeline import marks, selections
from flowbrake.processors.steps.wait import FOLLOWERS, followers_prefix
from flowbrake.processors.workspaces import timers
from flowbrake.processors.workspaces.surroundings import REMEMBERED, Record, keep_record, record_of
from flowbrake.processors.workspaces.workspace import Workspace

ARCHIVED: Final = "record.archived"
TAGS: Final = "tags"
MAX_VALUE_BYTES: Final = 8 * KIB
RENEWALS: Final = 16  # in `remember_for` at most, by events that set no field
TOMBSTONE: Final = DAY
TOO_LARGE: Final = Notice(
    "field_too_large", "warning", "A field is too large to remember", "a field is too large to remember"
)


def notice(ws: Workspace, arrival: Arrival) -> list[str] | None:
    """For a workspace that remembers. Any event shows that its record isn't idle. Gives the fields that it sets."""
    event, idle = arrival.event, REMEMBER_FOR.of(ws.settings)
    touched, record = _fields_touched(ws, event), record_of(ws, event.subject)
    if record is None:
        return touched
    if record.get("is_archived"):
        return None if arrival.lineage is not None else touched  # the report of a write that was under way
    is_in_new_conversation = event.conversation not in (None, record.get("conversation"))
    if is_in_new_conversation or (REMEMBERED.kept_until(record) or 0) < ws.now + idle:
        _note_conversation(record, event)
        keep_record(ws, event.subject, record, ws.now + (idle // RENEWALS if touched is None else 0))
    return touched


def _note_conversation(record: Record, event: Event) -> None:
    if event.conversation is not None:
        record["conversation"] = event.conversation


def _fields_touched(ws: Workspace, event: Event) -> list[str] | None:
    """None for an event that says nothing of what is remembered. The making and archiving of a record always do."""
    remembered, type = REMEMBER.of(ws.settings), event.type
    if type == "field.changed":
        field = event.data.get("field")
        return [field] if isinstance(field, str) and field in remembered else None
    if type == "tag.added" or type == "tag.removed":
        return [TAGS] if TAGS in remembered and "tag" in event.data else None
    if type == "record.created" or type == "record.updated":
        names = [name for name in remembered if name in event.data]
        return names if names or type == "record.created" else None
    return [] if type == ARCHIVED else None


def fold(ws: Workspace, event: Event, touched: list[str], at: int) -> None:
    """Doing it twice changes nothing more. The low lane may have been overtaken, so it undoes no later change."""
    if event.type == ARCHIVED:
        return
    marks.follow_edits(ws, event.subject)
    key, remembered = REMEMBERED.key(ws.scope, event.subject), REMEMBER.of(ws.settings)
    record = REMEMBERED.live(ws, key, ws.now) or REMEMBERED.renewed(REMEMBERED.edit(ws, key), _new_record())
    fields = record["fields"] = {name: value for name, value in record["fields"].items() if name in remembered}
    set_at = record["set_at"] = {name: time for name, time in record["set_at"].items() if name in remembered}
    record.pop("is_archived", None)
    _note_conversation(record, event)
    is_of_one_tag = event.type.startswith("tag.")
    for name in touched:
        if event.low and not is_of_one_tag and at < set_at.get(name, at):
            continue
        if not event.low:
            set_at[name] = at
        value = _new_value(event, name, fields)
        if value is not MISSING and _fits(ws, event, name, value):
            fields[name] = value
        elif not is_of_one_tag:
            fields.pop(name, None)
    ws.partition.spent += 1 + weigh(orjson.dumps(record))
    keep_record(ws, event.subject, record, ws.now)


def _new_record() -> Record:
    return {"fields": {}, "set_at": {}}


def _new_value(event: Event, name: str, fields: Json) -> Any:
    if event.type == "field.changed":
        return event.data.get("new", MISSING)
    if event.type.startswith("record."):
        return event.data[name]
    tag, tags = event.data["tag"], fields[TAGS] if isinstance(fields.get(TAGS), list) else []
    if event.type == "tag.removed":
        return [other for other in tags if not same(other, tag)]
    return tags if any(same(other, tag) for other in tags) else [*tags, tag]


def _fits(ws: Workspace, event: Event, name: str, value: Any) -> bool:
    if len(orjson.dumps(value)) <= MAX_VALUE_BYTES:
        return True
    if TOO_LARGE.is_news(ws, name, DAY):
        outcome = "lacks the new tag" if event.type == "tag.added" else "is missing until it is set again"
        detail = (
            f"`{name}` of {event.subject} would pass {MAX_VALUE_BYTES // KIB} KiB, so `record.{name}` {outcome}. "
            "Read long values from the event, and take them out of `policy.remember`."
        )
        TOO_LARGE.send(ws, detail, {"subject": event.subject, "field": name}, None)
    return False


def move_followers(ws: Workspace, subject: str, touched: list[str]) -> None:
    if ws.ledger.unfinished:
        prefixes = [followers_prefix(ws, subject, name) for name in touched]
        if among := [prefix for prefix in prefixes if FOLLOWERS.scan(ws, prefix, 1)]:
            selections.follow(ws, among)


def forget(ws: Workspace, subject: str) -> None:
    key = REMEMBERED.key(ws.scope, subject)
    if (record := REMEMBERED.get(ws, key)) is not None:
        for timer in record.get("held", {}).values():
            timers.cancel(ws, timer)
            ws.partition.spent += 1
    REMEMBERED.keep(ws, key, {**_new_record(), "is_archived": True}, ws.now + TOMBSTONE)
