"""Starts a workflow on many records, as a background job. The subjects are stored once, apart from the job's place."""

from flowbrake.processors import jobs, keys, lifecycle, starts
from flowbrake.processors.execution import new_cascade
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspace import Deployed, Workspace


def begin(ws: Workspace, workflow: Deployed, event: Event, subjects: list[str], at: int) -> None:
    """`event` is what each start sees, but for its subject."""
    first = ws.ledger.serial + 1
    ws.ledger.serial += len(subjects)
    ws.state.put(keys.BULK + ws.scope + keys.number(first), [event.to_row(), subjects])
    job = {"do": "bulk_start", "workflow": workflow.id, "version": workflow.version, "first": first, "at": at}
    jobs.begin(ws, {**job, "started": 0}, work)


def work(ws: Workspace, job: Json) -> bool:
    key = keys.BULK + ws.scope + keys.number(job["first"])
    row, subjects = ws.state.get(key)
    workflow = ws.workflow_or_remains(job["workflow"], job["version"])
    while job["started"] < len(subjects):
        if not ws.partition.may_go_on:
            return False
        event = Event(*row)
        event.subject = subjects[job["started"]]
        cascade = new_cascade(job["first"] + job["started"], f"{event.source}:{event.id}")
        start = starts.new_start(workflow, event, cascade, job["at"])
        job["started"] += 1
        if canceled := _canceled_ahead(ws, workflow, event.subject, job["first"]):
            lifecycle.finish(ws, start, canceled)
        else:
            starts.by_command(ws, start)
    ws.state.delete(key)
    return True


def is_pending(ws: Workspace) -> bool:
    """Whether a bulk start may have records still to reach."""
    return keys.BACKGROUND_JOB in ws.ledger.queues


def cancel_pending(ws: Workspace, workflow: Deployed | None, subject: str | None, reason: str, detail: str) -> None:
    """A cancellation also covers the starts that a bulk start before it has not yet reached. None stands for any.

    It leaves a mark for them to find. The sweep keeps that for as long as older work is queued.
    """
    if is_pending(ws):
        key = keys.FORESTALLED + ws.scope + (subject or "")
        row = ws.state.get(key) or {}
        row["" if workflow is None else workflow.code] = [ws.ledger.serial, reason, detail]
        ws.expiry.keep(key, row, max(ws.now, ws.ledger.queued_since))


def _canceled_ahead(ws: Workspace, workflow: Deployed, subject: str, serial: int) -> Verdict | None:
    rows = [ws.state.get(keys.FORESTALLED + ws.scope + record) for record in (subject, "")]
    marks = [row[code] for row in rows if row for code in ("", workflow.code) if code in row and row[code][0] >= serial]
    return Verdict("canceled", *min(marks)[1:]) if marks else None
