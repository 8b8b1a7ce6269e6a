"""Starts a workflow on many records, as a background job. The subjects are stored once, apart from the job's place."""

from processors import jobs, keys, lifecycle, queues, starts
from processors.events import Event
from processors.execution import new_cascade
from processors.port import Json
from processors.verdict import Verdict
from processors.workspace import Deployed, Workspace


def begin(ws: Workspace, workflow: Deployed, event: Event, subjects: list[str], at: int) -> None:
    """`event` is what each start sees, but for its subject."""
    first = ws.ledger.serial + 1
    ws.ledger.serial += len(subjects)
    ws.state.put(keys.BULK + ws.scope + keys.number(first), [event.to_row(), subjects])
    job = {"do": "bulk_start", "workflow": workflow.id, "version": workflow.version, "first": first, "at": at}
    jobs.begin(ws, {**job, "started": 0, "canceled": {}}, work)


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
        if canceled := job["canceled"].get("") or job["canceled"].get(event.subject):
            lifecycle.finish(ws, start, Verdict("canceled", *canceled))
        else:
            starts.by_command(ws, start)
    ws.state.delete(key)
    return True


def cancel_pending(ws: Workspace, workflow: Deployed, subject: str | None, reason: str, detail: str) -> None:
    """A cancellation also covers the starts that a bulk start before it has not yet reached."""
    for key in queues.all_keys(ws, keys.BACKGROUND_JOB):
        job = ws.state.get(key)
        if job["do"] == "bulk_start" and job["workflow"] == workflow.id:
            if subject is None or len(job["canceled"]) < jobs.PAGE:
                job["canceled"].setdefault(subject or "", [reason, detail])
            ws.state.put(key, job)
