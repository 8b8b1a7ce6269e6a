"""Starts a workflow on many records, as a background job. The subjects are stored once, apart from the job's place."""

from typing import Any, Final, NamedTuple

import orjson

from flowbrake.processors.executions import lifecycle
from flowbrake.processors.executions.execution import new_cascade
from flowbrake.processors.executions.reasons import DECLARED, Reason
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.values import digest
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.model.work import weigh
from flowbrake.processors.pipeline import starts
from flowbrake.processors.pipeline.selections import Origin
from flowbrake.processors.tables import keys, naming
from flowbrake.processors.tables.table import ExpiringTable, Table
from flowbrake.processors.workspaces import jobs
from flowbrake.processors.workspaces.workspace import Deployed, Workspace

ANY: Final = ""  # workflow or record


class BulkJob(jobs.Job):
    workflow: str
    version: int
    first: int
    """The serial of its first start."""
    started: int


class Subjects(NamedTuple):
    event: list[Any]
    subjects: list[str]


class CancelMark(NamedTuple):
    """It covers the starts up to this serial."""

    serial: int
    reason: str
    detail: str


SUBJECTS: Final = Table("S", Subjects)  # by the first serial
CANCEL_MARKS: Final = ExpiringTable[dict[str, list[Any]]]("f", names=naming.ends_in("subject"))
"""By record; a `CancelMark` for each `_covered`."""


def begin(ws: Workspace, workflow: Deployed, event: Event, subjects: list[str], at: int) -> str:
    """`event` is what each start sees, but for its subject. Returns the id of the first, whose serial is the least."""
    first = ws.ledger.serial + 1
    ws.ledger.serial += len(subjects)
    SUBJECTS.put(ws, SUBJECTS.key(ws.scope, keys.number(first)), Subjects(event.to_row(), subjects))
    job: BulkJob = {
        "do": "bulk_start",
        "workflow": workflow.id,
        "version": workflow.version,
        "first": first,
        "at": at,
        "started": 0,
    }
    jobs.begin(ws, jobs.BACKGROUND, job, work)
    return workflow.code + new_cascade(first, f"{ws.salt}{event.source}:{event.id}")


def work(ws: Workspace, job: BulkJob) -> bool:
    key = SUBJECTS.key(ws.scope, keys.number(job["first"]))
    row = SUBJECTS.require(ws, key)
    workflow = ws.workflow_or_remains(job["workflow"], job["version"])
    weight, command = weigh(orjson.dumps(row.event)), Event(*row.event)
    covered = [ANY, workflow.code, _covered(workflow, {"id": command.id, "source": command.source})]
    while job["started"] < len(row.subjects):
        if not ws.partition.may_go_on:
            return False
        event = Event(*row.event)
        event.subject = row.subjects[job["started"]]
        cascade = new_cascade(job["first"] + job["started"], f"{ws.salt}{event.source}:{event.id}")
        start = starts.new_start(workflow, event, cascade, job["at"])
        start.weight = weight
        job["started"] += 1
        if canceled := _canceled_ahead(ws, covered, event.subject, job["first"]):
            lifecycle.finish(ws, start, canceled)
        else:
            starts.OF_A_COMMAND.take(ws, start)
    SUBJECTS.delete(ws, key)
    return True


def is_pending(ws: Workspace) -> bool:
    """Whether a bulk start may have records still to reach."""
    return not jobs.BACKGROUND.is_empty(ws)


def _covered(workflow: Deployed | None, origin: Origin | None) -> str:
    if workflow is None:
        return ANY
    return workflow.code if origin is None else workflow.code + digest(keys.part(origin["source"]) + origin["id"])


def cancel_pending(
    ws: Workspace,
    workflow: Deployed | None,
    subject: str | None,
    reason: Reason,
    detail: str,
    origin: Origin | None = None,
) -> None:
    """A cancellation also covers the starts that a bulk start before it has not yet reached. None stands for any.

    It leaves a mark for them to find. The sweep keeps that for as long as older work is queued.
    """
    if is_pending(ws):
        key = CANCEL_MARKS.key(ws.scope, subject or ANY)
        row = CANCEL_MARKS.edit(ws, key)
        row[_covered(workflow, origin)] = list(CancelMark(ws.ledger.serial, reason.name, detail))
        CANCEL_MARKS.keep(ws, key, row, max(ws.now, ws.ledger.queued_since))


def _canceled_ahead(ws: Workspace, covered: list[str], subject: str, serial: int) -> Verdict | None:
    rows = [CANCEL_MARKS.get(ws, CANCEL_MARKS.key(ws.scope, record)) for record in (subject, ANY)]
    marks = [CancelMark(*row[code]) for row in rows if row for code in covered if code in row]
    covering = [mark for mark in marks if mark.serial >= serial]
    if not covering:
        return None
    first = min(covering)
    return DECLARED[first.reason].verdict(first.detail)
