"""Jobs that cancel, restart or retime a workflow's unfinished executions."""

from flowbrake.processors import admission, execution, holding, jobs, keys, lifecycle
from flowbrake.processors.execution import Execution
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspace import Deployed, Workspace


def of_workflow(ws: Workspace, workflow: Deployed, subject: str | None) -> list[str]:
    prefix = keys.EXECUTION + ws.scope if subject is None else execution.record_prefix(ws, subject)
    return [prefix + workflow.code]


def inside_workflow(ws: Workspace, workflow: Deployed) -> list[str]:
    """Its own executions, and those of others that stand in a hand-off to it."""
    return [*of_workflow(ws, workflow, None), keys.GUEST + ws.scope + workflow.code]


def work(ws: Workspace, job: Json) -> bool:
    """`do` is `cancel` (with `reason` and `detail`), `restart`, `retime`, or `edit` (with `workflow` and `unsafe`)."""
    for key in jobs.walk(ws, job, job["among"]):
        is_itself = key.startswith(keys.EXECUTION)
        ex = execution.load(ws, key[1 + len(ws.scope) :]) if is_itself else execution.load_indexed(ws, key)
        if ex is None:
            continue
        if job["do"] == "cancel":
            lifecycle.finish(ws, ex, Verdict("canceled", job["reason"], job["detail"]))
        elif job["do"] == "edit":
            _cancel_if_unsafe(ws, ex, job["workflow"], job["unsafe"])
        elif job["do"] == "retime":
            holding.retime(ws, ex)
        elif ex.status == "paused_by_failure":
            admission.restart(ws, ex)
    return bool(job["done"])


def _cancel_if_unsafe(ws: Workspace, ex: Execution, edited: str, unsafe: dict[str, str]) -> None:
    for workflow, step, _ in ex.place or ():
        if workflow == edited and step in unsafe:
            detail = f"`{edited}` was edited while this stood at `{step}`: {unsafe[step]}"
            lifecycle.finish(ws, ex, Verdict("canceled", "unsafe_edit", detail))
