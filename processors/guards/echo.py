"""Restores the lineage of an event that came back without its `cause`.

Rule 1 remembers each write that a step asked for. Rule 2 remembers each workflow's last step on a record, in the row of
that record's windows. Rule 3 needs nothing but the tag.
"""

from typing import Any

from flowbrake.processors import keys
from flowbrake.processors.definitions.program import Step
from flowbrake.processors.model.events import AUTOMATION, Event
from flowbrake.processors.model.limits import MAX_SAME_WRITES
from flowbrake.processors.model.lineage import Lineage, code_of, read_cause
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import fingerprint
from flowbrake.processors.workspace import Deployed, Workspace

Write = list[Any]
"""[when it was asked for, for how long it is remembered, its workflow, its cause]"""


def _write_key(ws: Workspace, subject: str, change: str) -> str:
    return f"{keys.WRITE}{ws.scope}{len(subject)}:{subject}{change}"


def _field(name: Any, value: Any) -> str:
    return f"={keys.part(fingerprint(name))}{fingerprint(value)}"


def remember_step(ws: Workspace, workflow: Deployed, step: Step, subject: str, params: Json, cause: str) -> None:
    window = workflow.settings.echo
    if window is None:
        return
    now, key = ws.now, workflow.windows_prefix + subject
    row: Json = ws.state.get(key) or {}
    row["step"] = [now, window, cause]
    ws.expiry.keep(key, row, now + window)

    if step.do == "update_field":
        change = _field(params["field"], params["value"])
    elif step.do == "add_tag" or step.do == "remove_tag":
        change = ("+" if step.do == "add_tag" else "-") + fingerprint(params["tag"])
    else:
        return
    key = _write_key(ws, subject, change)
    row = ws.state.get(key) or {}
    row["writes"] = [*row.get("writes", ())[1 - MAX_SAME_WRITES :], [now, window, workflow.id, cause]]
    ws.expiry.keep(key, row, now + window)
    ws.ledger.writes_until = max(ws.ledger.writes_until, now + window)


def reported_write(ws: Workspace, event: Event, at: int, cause: object) -> tuple[str, Write] | None:
    """The remembered write that this event reports, and its key: the one with the event's cause, else the oldest."""
    if at >= ws.ledger.writes_until:
        return None
    data = event.data
    if event.type == "field.changed" and "field" in data:
        change = _field(data["field"], data.get("new"))
    elif (event.type == "tag.added" or event.type == "tag.removed") and "tag" in data:
        change = ("+" if event.type == "tag.added" else "-") + fingerprint(data["tag"])
    else:
        return None
    key = _write_key(ws, event.subject, change)
    row = ws.state.get(key)
    if row is None:
        return None
    live = [write for write in row["writes"] if abs(at - write[0]) < write[1]]
    return (key, next((write for write in live if write[3] == cause), live[0])) if live else None


def use_up(ws: Workspace, key: str, write: Write) -> None:
    row = ws.state.get(key)
    row["writes"].remove(write)
    ws.state.put(key, row)


def restore(ws: Workspace, event: Event, at: int, write: Write | None) -> tuple[Event, Lineage | None]:
    """The event with the tag that it should have had, and its lineage. By rule 3, that has no parent."""
    if write is not None and not event.is_by_user():
        return event.tagged(AUTOMATION + write[2]), read_cause(ws.seed, write[3])
    if not event.source.startswith(AUTOMATION) or event.source == AUTOMATION:
        return event, None
    workflow = event.source[len(AUTOMATION) :]
    row = ws.state.get(keys.WINDOWS + ws.scope + keys.part(workflow) + event.subject)
    step = None if row is None else row.get("step")
    if step is not None and abs(at - step[0]) < step[1]:
        return event, read_cause(ws.seed, step[2])
    low = workflow in ws.workflows and ws.workflows[workflow].low
    return event, Lineage(None, None, 1, low, ws.code_of(workflow) + code_of(event.subject))
