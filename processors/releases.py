"""Jobs that empty a queue of held executions, as far as it reached when the job began."""

from flowbrake.processors import admission, execution, jobs, keys, lifecycle
from flowbrake.processors.execution import Execution
from flowbrake.processors.guards import ping_pong
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import digest
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspace import Workspace


def job(ws: Workspace, do: str, queues: list[str], by: str = "") -> Json:
    """`do` is `release`, `discard`, or `thin`, which discards all but the last for each workflow and record."""
    return {"do": do, "queues": queues, "last": keys.number(ws.ledger.tickets), "by": by}


def work(ws: Workspace, job: Json) -> bool:
    for key in jobs.walk(ws, job, job["queues"]):
        held = execution.load_indexed(ws, key)
        if held is None:
            continue
        ping_pong.forget_holder(ws, held)
        if job["do"] == "release":
            admission.admit(ws, held)
        elif job["do"] == "discard":
            lifecycle.finish(ws, held, Verdict("canceled", "discarded", f"{job['by']} discarded what was held"))
        else:
            _replace_earlier(ws, held, job["by"])
    return bool(job["done"]) and (job["do"] != "thin" or _clear_latest(ws, job.setdefault("clearing", {})))


def _replace_earlier(ws: Workspace, held: Execution, by: str) -> None:
    key = keys.LATEST + ws.scope + digest(held.workflow.code + held.event.subject)
    earlier = execution.load_indexed(ws, key)
    if earlier is None:
        ws.state.insert(key, held.id)
        return
    detail = f"{by} kept only the latest that was held on {held.event.subject}"
    lifecycle.finish(ws, earlier, Verdict("canceled", "discarded", detail))
    ws.state.put(key, held.id)


def _clear_latest(ws: Workspace, progress: Json) -> bool:
    for key in jobs.walk(ws, progress, [keys.LATEST + ws.scope]):
        ws.state.delete(key)
        ws.partition.spent += 1
    return bool(progress["done"])
