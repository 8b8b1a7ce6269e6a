"""Jobs that empty queues of held executions, as far as they reached when the job began, or as far as a list says."""

from collections.abc import Iterator
from typing import Any, Final, NotRequired, TypedDict

from flowbrake.processors.executions import holding, lifecycle
from flowbrake.processors.executions.execution import Execution, Index
from flowbrake.processors.executions.reasons import DISCARDED, HELD_QUEUES, Hold, hold_named
from flowbrake.processors.executions.states import HELD
from flowbrake.processors.guards.kit.guard import Pipeline
from flowbrake.processors.guards.order import guards_with
from flowbrake.processors.model.values import digest
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.pipeline import listed
from flowbrake.processors.tables import keys
from flowbrake.processors.workspaces import jobs
from flowbrake.processors.workspaces.workspace import Workspace

JOBS: Final = ("release", "discard", "thin", "hold_again")
"""`thin` discards all but the last for each workflow and record."""

LATEST: Final = Index("K")  # by the digest of workflow and record, while a job thins
_TOLD_OF_RELEASE: Final = guards_with("on_release")


class Choice(TypedDict, total=False):
    """What `held.release` or `held.discard` names. All that it has must fit."""

    workflow: str
    reason: str
    party: str
    subject: str
    conversation: str
    event_source: str
    held_before: int


class ReleaseJob(listed.ListedJob):
    queues: list[str]
    by: str
    clearing: NotRequired[jobs.Progress]
    only: NotRequired[Choice]
    unexcused: NotRequired[bool]
    verdict: NotRequired[dict[str, Any]]


def _job(ws: Workspace, do: str, queues: list[str], by: str = "") -> ReleaseJob:
    return {"do": do, "queues": queues, "last": keys.number(ws.ledger.tickets), "by": by}


def _begin(ws: Workspace, pipeline: Pipeline, job: ReleaseJob) -> None:
    is_urgent = job["do"] in ("discard", "thin") and not ("listed" in job and has_earlier_work(ws))
    jobs.begin(ws, jobs.URGENT if is_urgent else jobs.BACKGROUND, job, lambda ws, job: work(ws, job, pipeline))


def has_earlier_work(ws: Workspace) -> bool:
    """A discard of listed executions waits for it, so as not to overtake a release that has yet to reach them."""
    return not jobs.BACKGROUND.is_empty(ws)


def begin(
    ws: Workspace, pipeline: Pipeline, do: str, queues: list[str], by: str = "", names: list[str] | None = None
) -> None:
    job = _job(ws, do, queues, by)
    if names is not None:
        job["listed"] = names
    _begin(ws, pipeline, job)


def begin_on_chosen(
    ws: Workspace,
    pipeline: Pipeline,
    do: str,
    queues: list[str],
    by: str,
    only: Choice,
    names: list[str] | None = None,
    excuses: bool = True,
) -> None:
    job = _job(ws, do, [queue for queue in queues if HELD_QUEUES.scan(ws, queue, 1)], by)
    job["only"] = only
    if names is not None:
        job["listed"] = names
    if not excuses:
        job["unexcused"] = True
    _begin(ws, pipeline, job)


def hold_again(ws: Workspace, pipeline: Pipeline, queue: str, verdict: Verdict) -> None:
    job = _job(ws, "hold_again", [queue])
    job["verdict"] = {"status": HELD, "reason": verdict.reason, "detail": verdict.detail, "setting": verdict.setting}
    _begin(ws, pipeline, job)


def work(ws: Workspace, job: ReleaseJob, pipeline: Pipeline) -> bool:
    do, only = job["do"], job.get("only")
    for held in _held(ws, job):
        if only is not None and not _is_chosen(ws, held, only):
            continue
        if do == "hold_again":
            held.idle_since = ws.now
            holding.hold(ws, held, Verdict(**job["verdict"]), held.pair)
            continue
        reason = hold_named(held.reason)
        if only is not None:
            reason.on_chosen(ws, held)
        if only is None or do == "release":
            reason.on_release(ws, held)
        if do == "release":
            _release(ws, held, reason, only is not None and "unexcused" not in job, pipeline)
        elif do == "discard":
            lifecycle.finish(ws, held, DISCARDED.verdict(f"{job['by']} discarded what was held"))
        else:
            _replace_earlier(ws, held, job["by"])
    return job["done"] and (do != "thin" or _clear_latest(ws, job.setdefault("clearing", {})))


def _held(ws: Workspace, job: ReleaseJob) -> Iterator[Execution]:
    if "listed" in job:
        queues = set(job["queues"])
        for ex in listed.walk(ws, job):
            if ex.status == HELD and not queues.isdisjoint(hold_named(ex.reason).queues(ws, ex)):
                yield ex
    else:
        for key in jobs.walk(ws, job, job["queues"]):
            if (held := HELD_QUEUES.load(ws, key)) is not None:
                yield held


def _is_chosen(ws: Workspace, held: Execution, only: Choice) -> bool:
    event = held.event
    return (
        only.get("workflow", held.workflow.id) == held.workflow.id
        and only.get("reason", held.reason) == held.reason
        and only.get("party", event.party) == event.party
        and only.get("subject", event.subject) == event.subject
        and only.get("conversation", event.conversation) == event.conversation
        and only.get("event_source", event.source) == event.source
        and ("held_before" not in only or (held.idle_since or 0) - ws.partition.set_back < only["held_before"])
    )


def _release(ws: Workspace, held: Execution, reason: Hold, is_chosen: bool, pipeline: Pipeline) -> None:
    """Work that an admin has picked out passes the guard that held it, which otherwise stays as it is."""
    if is_chosen:
        held.excused = sorted({*(held.excused or ()), reason.name, reason.also_excuses})
    if is_chosen or not reason.by_itself:
        for guard in _TOLD_OF_RELEASE:
            guard.on_release(ws, held)
    pipeline.admit(ws, held)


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
