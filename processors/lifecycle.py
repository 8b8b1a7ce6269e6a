"""The three moves of an execution that isn't running: it is parked, it leaves its parking, or it is finished."""

from typing import Final

from flowbrake.processors import execution, keys, outputs, timers
from flowbrake.processors.execution import Execution
from flowbrake.processors.guards import ping_pong
from flowbrake.processors.model.limits import KIB, MAX_STORED_BYTES
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.partition import tally
from flowbrake.processors.workspace import Workspace

TOO_LARGE: Final = Verdict("failed", "too_large", f"its stored state would pass {MAX_STORED_BYTES // KIB} KiB")


def park(ws: Workspace, ex: Execution, verdict: Verdict) -> None:
    """Stores and logs it. The caller has set its timer and added the rows by which it will be found."""
    ex.status, ex.reason = verdict.status, verdict.reason
    _count(ws, ex, 1)
    for frame in (ex.place or [])[1:]:
        ex.add_row(ws, keys.GUEST + ws.scope + ws.code_of(frame[0]) + ex.id)
    children, spawned = ex.children, ex.spawned
    if ex.status == "waiting" and children:
        ex.children, ex.spawned = None, spawned + len(children)
    ex.entries += 1
    if not execution.save(ws, ex):
        ex.entries, ex.children, ex.spawned = ex.entries - 1, children, spawned
        finish(ws, ex, TOO_LARGE)
        return
    outputs.log_entry(ws, ex, verdict)
    if ex.status == "waiting" and children:
        _start_children(ws, ex, children, spawned)


def leave(ws: Workspace, ex: Execution) -> None:
    if not ex.status:
        return
    _count(ws, ex, -1)
    timers.cancel(ws, ex.timer)
    for key in ex.rows or ():
        ws.state.delete(key)
    if ex.pair:
        ping_pong.let_go(ws, ex)
    ex.status, ex.reason, ex.timer, ex.rows, ex.pair = "", None, "", None, ""


def finish(ws: Workspace, ex: Execution, verdict: Verdict) -> None:
    if ex.status:
        leave(ws, ex)
    if ex.stored:
        execution.erase(ws, ex)
    ex.entries += 1
    outputs.log_entry(ws, ex, verdict)
    if ex.children and verdict.reason != "record_archived":  # they would start on that very record
        _start_children(ws, ex, ex.children, ex.spawned)


def _count(ws: Workspace, ex: Execution, change: int) -> None:
    tally(ws.partition.executions, ex.status if ex.reason is None else f"{ex.status}/{ex.reason}", change)
    if ex.status == "held":
        ws.ledger.held += change
        if ex.reason == "paced":
            ws.ledger.paced += change


def _start_children(ws: Workspace, ex: Execution, children: list[list[str]], spawned: int) -> None:
    """By timers that are due at once, so that a family of any size is worked off in slices."""
    for number, (workflow, tag, path) in enumerate(children, spawned):
        child = {
            "workflow": workflow,
            "number": number,
            "event": ex.event.tagged(tag).to_row(),
            "lineage": [ex.cascade, ex.id, ex.depth, ex.low, path],
        }
        timers.set_timer(ws, ws.now, "start", child)
