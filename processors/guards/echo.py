"""Restores the lineage of an event that came back without its `cause`. It refuses nothing itself.

Rule 1 remembers each write that a step asked for, and each record that one asked to have made.
 Rule 2 remembers each workflow's last step on a record. Rule 3 needs
nothing but the tag.
"""

from typing import Any, Final, NamedTuple, TypedDict

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting, length_or_none
from flowbrake.processors.executions import results
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.guards.kit.guard import Action, Arrival, Guard
from flowbrake.processors.guards.kit.windows import RECORDS, RecordMemory, record_key
from flowbrake.processors.model.events import AUTOMATION
from flowbrake.processors.model.limits import HOUR, TURN_UNITS
from flowbrake.processors.model.lineage import Lineage, code_of, read_cause
from flowbrake.processors.model.names import Name
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import fingerprint
from flowbrake.processors.tables import keys
from flowbrake.processors.tables.table import Field, PackedTable
from flowbrake.processors.workspaces.workspace import Deployed, Workspace

SETTING: Final = Setting("echo", written.or_switch(written.DURATION), HOUR, length_or_none)
RECORDS_TOO: Final = Setting("echo_records", written.SWITCH, False, bool, adaptive=True)
RECOGNISED: Final = ("field.changed", "tag.added", "tag.removed")
MAX_SAME_WRITES: Final = 32


class Write(NamedTuple):
    at: int
    window: int
    workflow: str
    cause: str


class LastStep(NamedTuple):
    at: int
    window: int
    cause: str


class WritesRow(TypedDict, total=False):
    writes: list[list[Any]]
    """Each a `Write`, the oldest first."""


def _is_of(name: Name, rest: str) -> bool:
    subject, change = keys.split(rest)
    return name.is_in("subject", subject) or name.is_within(change)  # a short value is its own fingerprint


WRITES: Final = PackedTable[WritesRow]("w", names=_is_of)  # by record and change
LAST_STEP: Final = Field[list[Any]]("step")


def _write_key(ws: Workspace, subject: str, type: str, data: Json) -> str | None:
    """Of the write that an event of this type and data reports."""
    if type == "field.changed" and "field" in data:
        change = f"={keys.part(fingerprint(data['field']))}{fingerprint(data.get('new'))}"
    elif (type == "tag.added" or type == "tag.removed") and "tag" in data:
        change = ("+" if type == "tag.added" else "-") + fingerprint(data["tag"])
    else:
        return None
    return WRITES.key(ws.scope, keys.part(subject) + change)


def _reported_write(ws: Workspace, arrival: Arrival) -> tuple[str, Write] | None:
    """The remembered write that the event reports, and its key: the one with the event's cause, else the oldest."""
    event, at = arrival.sent, arrival.at
    if at >= ws.ledger.writes_until:
        return None
    if event.type != "record.created":
        return _write_under(ws, _write_key(ws, event.subject, event.type, event.data), arrival)
    if not event.is_by_contact():
        affordable = TURN_UNITS // 4
        for names in ws.listeners.creations:
            if affordable > 0 and event.data.keys() >= set(names):
                affordable -= arrival.weight
                ws.partition.spent += arrival.weight
                key = _creation_key(ws, {name: event.data[name] for name in names})
                if (found := _write_under(ws, key, arrival)) is not None:
                    return found
    return None


def may_hide_a_write(ws: Workspace, arrival: Arrival) -> bool:
    """A whole row often comes just before the `field.changed` that reports a write."""
    event = arrival.sent
    is_unexplained = event.type == "record.updated" and arrival.lineage is None and not event.is_by_user()
    return is_unexplained and arrival.at < ws.ledger.writes_until


def lineage_in_row(ws: Workspace, arrival: Arrival, fields: list[str]) -> Lineage | None:
    """Of a remembered write that one of these fields shows. The memory stays, for the write's own report."""
    event = arrival.sent
    ws.partition.spent += arrival.weight + len(fields)
    for field in fields:
        if field in event.data:
            key = _write_key(ws, event.subject, "field.changed", {"field": field, "new": event.data[field]})
            if (found := _write_under(ws, key, arrival)) is not None:
                return read_cause(ws.seed, found[1].cause)
    return None


def _creation_key(ws: Workspace, params: Json) -> str:
    """The new record's id is the host's to choose, so it is known by having all of the step's parameters."""
    return WRITES.key(ws.scope, "*" + fingerprint(params))


def _write_under(ws: Workspace, key: str | None, arrival: Arrival) -> tuple[str, Write] | None:
    at = arrival.at
    row = None if key is None else WRITES.get(ws, key)
    if key is None or row is None:
        return None
    live = [write for write in [Write(*write) for write in row["writes"]] if abs(at - write.at) < write.window]
    return (key, next((write for write in live if write.cause == arrival.cause), live[0])) if live else None


def _lineage_of_tag(ws: Workspace, workflow: str, subject: str, at: int) -> Lineage | None:
    """By rule 3, it has no parent."""
    row = RECORDS.get(ws, RECORDS.key(ws.scope + keys.part(workflow), subject))
    stored = None if row is None else LAST_STEP.get(row)
    if stored is not None:
        step = LastStep(*stored)
        if abs(at - step.at) < step.window:
            return read_cause(ws.seed, step.cause)
    low = workflow in ws.workflows and ws.workflows[workflow].low
    return Lineage(None, None, 1, low, ws.code_of(workflow) + code_of(subject))


def is_ignored(arrival: Arrival, workflow: Deployed) -> bool:
    """With `echo: off`, a workflow's starts get the event as it came."""
    return arrival.is_restored and SETTING.of(workflow.settings) is None


class Echo(Guard):
    def restore(self, ws: Workspace, arrival: Arrival) -> None:
        event, reported = arrival.sent, _reported_write(ws, arrival)
        if reported is not None:
            arrival.echoed, arrival.must_be_taken = reported, True
        if arrival.lineage is not None:
            return
        if reported is not None and not event.is_by_user():
            _, write = reported
            arrival.event = event.tagged(AUTOMATION + write.workflow)
            arrival.lineage, arrival.is_restored = read_cause(ws.seed, write.cause), True
        elif not event.source.startswith(AUTOMATION) and (owner := results.workflow_of(ws, event)) is not None:
            arrival.event, arrival.is_restored = event.tagged(owner.tag), True
            arrival.lineage = _lineage_of_tag(ws, owner.id, event.subject, arrival.at)
        elif event.source.startswith(AUTOMATION) and event.source != AUTOMATION:
            arrival.lineage = _lineage_of_tag(ws, event.source[len(AUTOMATION) :], event.subject, arrival.at)
            arrival.is_restored = True

    def take_event(self, ws: Workspace, arrival: Arrival) -> None:
        """The first report of a write uses its memory up."""
        if arrival.echoed is not None:
            key, write = arrival.echoed
            row = WRITES.require(ws, key)
            row["writes"].remove(list(write))
            WRITES.put(ws, key, row)

    def open_window(self, ws: Workspace, start: Execution, record: RecordMemory) -> None:
        if record.needed:  # the row will be wanted for longer; saying so now spares the sweep a visit
            record.row(SETTING.of(start.workflow.settings) or 0)

    def remember_action(self, ws: Workspace, ex: Execution, action: Action) -> None:
        workflow, now = action.workflow, ws.now
        window = SETTING.of(workflow.settings)
        if window is None:
            return
        is_own = workflow is ex.workflow and action.step.subject is None
        key = record_key(ex) if is_own else RECORDS.key(workflow.scope, action.subject)
        record = RECORDS.edit(ws, key)
        LAST_STEP.set(record, [now, window, action.cause])  # a `LastStep`, at a tenth of the cost
        RECORDS.keep(ws, key, record, now + window)

        report = action.step.kind.report
        if report is None:
            return
        if report.on_new_record:
            is_known = bool(action.params) and RECORDS_TOO.of(workflow.settings)
            write_key = _creation_key(ws, action.params) if is_known else None
        else:
            data = {name: action.params[parameter] for name, parameter in report.repeats.items()}
            write_key = _write_key(ws, action.subject, report.event, data)
        if write_key is not None:
            row = WRITES.edit(ws, write_key)
            earlier = row.get("writes", [])[1 - MAX_SAME_WRITES :]
            row["writes"] = [*earlier, list(Write(now, window, workflow.id, action.cause))]
            WRITES.keep(ws, write_key, row, now + window)
            ws.ledger.writes_until = max(ws.ledger.writes_until, now + window)


GUARD: Final = Echo(SETTING, RECORDS_TOO)
