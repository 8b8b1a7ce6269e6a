"""Jobs that cancel, restart or retime a workflow's unfinished executions."""

from collections.abc import Iterator
from typing import Final, TypedDict

from flowbrake.processors.executions import execution, holding, lifecycle
from flowbrake.processors.executions.execution import EXECUTIONS, IN_HAND_OFF, Execution
from flowbrake.processors.executions.reasons import DECLARED, UNSAFE_EDIT, Reason
from flowbrake.processors.executions.states import PAUSED
from flowbrake.processors.pipeline import admission, listed, retiming
from flowbrake.processors.workspaces import jobs
from flowbrake.processors.workspaces.workspace import Deployed, Workspace

JOBS: Final = ("cancel", "restart", "retime", "edit", "move")


class Origin(TypedDict):
    """The event or command that started an execution."""

    id: str
    source: str


class SelectionJob(listed.ListedJob, total=False):
    among: list[str]
    """Prefixes in `EXECUTIONS`, or in an index of them."""
    origin: Origin
    reason: str
    detail: str
    workflow: str
    unsafe: dict[str, str]


def of_workspace(ws: Workspace) -> list[str]:
    return [EXECUTIONS.key(ws.scope)]


def of_workflow(ws: Workspace, workflow: Deployed, subject: str | None) -> list[str]:
    prefix = EXECUTIONS.key(ws.scope) if subject is None else execution.record_prefix(ws, subject)
    return [prefix + workflow.code]


def inside_workflow(ws: Workspace, workflow: Deployed) -> list[str]:
    """Its own executions, and those of others that stand in a hand-off to it."""
    return [*of_workflow(ws, workflow, None), IN_HAND_OFF.key(ws.scope, workflow.code)]


def cancel(ws: Workspace, among: list[str], reason: Reason, detail: str, origin: Origin | None = None) -> None:
    job: SelectionJob = {"do": "cancel", "among": among, "reason": reason.name, "detail": detail}
    if origin is not None:
        job["origin"] = origin
    jobs.begin(ws, jobs.URGENT, job, work)


def cancel_listed(ws: Workspace, names: list[str], reason: Reason, detail: str) -> None:
    job: SelectionJob = {"do": "cancel", "listed": names, "reason": reason.name, "detail": detail}
    jobs.begin(ws, jobs.URGENT, job, work)


def restart_listed(ws: Workspace, names: list[str]) -> None:
    job: SelectionJob = {"do": "restart", "listed": names}
    jobs.begin(ws, jobs.URGENT, job, work)


def cancel_unsafe(ws: Workspace, edited: Deployed, unsafe: dict[str, str]) -> None:
    job: SelectionJob = {"do": "edit", "among": inside_workflow(ws, edited), "workflow": edited.id, "unsafe": unsafe}
    jobs.begin(ws, jobs.URGENT, job, work)


def restart(ws: Workspace, among: list[str]) -> None:
    job: SelectionJob = {"do": "restart", "among": among}
    jobs.begin(ws, jobs.URGENT, job, work)


def retime(ws: Workspace, among: list[str], before: int | None, hold_for: int | None) -> None:
    """A shorter `hold_for` covers what is held already. A longer one is seen when the old timer fires."""
    if ws.ledger.unfinished and hold_for is not None and (before is None or hold_for < before):
        job: SelectionJob = {"do": "retime", "among": among}
        jobs.begin(ws, jobs.BACKGROUND, job, work)


def move_waits(ws: Workspace, edited: Deployed) -> None:
    job: SelectionJob = {"do": "move", "among": inside_workflow(ws, edited), "workflow": edited.id}
    jobs.begin(ws, jobs.URGENT, job, work)


def follow(ws: Workspace, among: list[str]) -> None:
    """Moves the waits that follow a field, once the event that changed it has done all else."""
    job: SelectionJob = {"do": "move", "among": among, "now": ws.now}
    jobs.URGENT.push(ws, job, ws.now)


def _selected(ws: Workspace, job: SelectionJob) -> Iterator[Execution]:
    own, origin = EXECUTIONS.key(ws.scope), job.get("origin")
    for key in jobs.walk(ws, job, job["among"]):
        ex = execution.load(ws, key[len(own) :]) if key.startswith(own) else execution.load_indexed(ws, key)
        if ex is not None and (origin is None or (ex.event.id, ex.event.source) == (origin["id"], origin["source"])):
            yield ex


def work(ws: Workspace, job: SelectionJob) -> bool:
    for ex in listed.walk(ws, job) if "listed" in job else _selected(ws, job):
        if job["do"] == "cancel":
            lifecycle.finish(ws, ex, DECLARED[job["reason"]].verdict(job["detail"]))
        elif job["do"] == "edit":
            _cancel_if_unsafe(ws, ex, job["workflow"], job["unsafe"])
        elif job["do"] == "retime":
            holding.retime(ws, ex)
        elif job["do"] == "move":
            retiming.work_out_again(ws, ex, job.get("workflow"))
        elif ex.status == PAUSED:
            admission.restart(ws, ex)
    return job["done"]


def _cancel_if_unsafe(ws: Workspace, ex: Execution, edited: str, unsafe: dict[str, str]) -> None:
    for place in ex.places():
        if place.workflow == edited and place.step in unsafe:
            detail = f"`{edited}` was edited while this stood at `{place.step}`: {unsafe[place.step]}"
            lifecycle.finish(ws, ex, UNSAFE_EDIT.verdict(detail))
