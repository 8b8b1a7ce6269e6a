"""Jobs that empty queues of held executions, as far as they reached when the job began."""

from typing import Final, NotRequired

from flowbrake.processors.executions import lifecycle
from flowbrake.processors.executions.execution import Execution, Index
from flowbrake.processors.executions.reasons import DISCARDED, HELD_QUEUES, hold_named
from flowbrake.processors.guards.kit.guard import Pipeline
from flowbrake.processors.model.values import digest
from flowbrake.processors.tables import keys
from flowbrake.processors.workspaces import jobs
from flowbrake.processors.workspaces.workspace import Workspace

JOBS: Final = ("release", "discard", "thin")
"""`thin` discards all but the last for each workflow and record."""

LATEST: Final = Index("K")  # by the digest of workflow and record, while a job thins


class ReleaseJob(jobs.Job):
    queues: list[str]
    by: str
    clearing: NotRequired[jobs.Progress]


def begin(ws: Workspace, pipeline: Pipeline, do: str, queues: list[str], by: str = "") -> None:
    job: ReleaseJob = {"do": do, "queues": queues, "last": keys.number(ws.ledger.tickets), "by": by}
    jobs.begin(ws, jobs.BACKGROUND if do == "release" else jobs.URGENT, job, lambda ws, job: work(ws, job, pipeline))


def work(ws: Workspace, job: ReleaseJob, pipeline: Pipeline) -> bool:
    for key in jobs.walk(ws, job, job["queues"]):
        held = HELD_QUEUES.load(ws, key)
        if held is None:
            continue
        hold_named(held.reason).on_release(ws, held)
        if job["do"] == "release":
            pipeline.admit(ws, held)
        elif job["do"] == "discard":
            lifecycle.finish(ws, held, DISCARDED.verdict(f"{job['by']} discarded what was held"))
        else:
            _replace_earlier(ws, held, job["by"])
    return job["done"] and (job["do"] != "thin" or _clear_latest(ws, job.setdefault("clearing", {})))


def _replace_earlier(ws: Workspace, held: Execution, by: str) -> None:
    key = LATEST.key(ws.scope, digest(held.workflow.code + held.event.subject))
    earlier = LATEST.load(ws, key)
    if earlier is not None:
        detail = f"{by} kept only the latest that was held on {held.event.subject}"
        lifecycle.finish(ws, earlier, DISCARDED.verdict(detail))
        LATEST.put(ws, key, held.id)
    else:
        LATEST.add(ws, key, held.id)


def _clear_latest(ws: Workspace, progress: jobs.Progress) -> bool:
    for key in jobs.walk(ws, progress, [LATEST.key(ws.scope)]):
        LATEST.delete(ws, key)
        ws.partition.spent += 1
    return progress["done"]
