"""Keeps each workspace's work in order, however it is cut into slices.

An input comes after the workspace's urgent jobs and the timers that are due by then. If those are more than one slice,
the input waits behind them in the workspace's stored inbox, and the partition goes on with other workspaces. Background
work runs when nothing else of that workspace is due.
"""

import base64
from collections.abc import Callable
from typing import Any, Final

import orjson

from flowbrake.processors import (
    admission,
    arrivals,
    bulk,
    commands,
    execution,
    holding,
    jobs,
    keys,
    outputs,
    queues,
    releases,
    selections,
    starts,
    timers,
)
from flowbrake.processors.execution import Execution
from flowbrake.processors.guards import breaker, ping_pong
from flowbrake.processors.model.events import BadInput, Event, read_document, read_event
from flowbrake.processors.model.limits import CATCH_UP_UNITS, SLICE_UNITS
from flowbrake.processors.model.port import Json
from flowbrake.processors.workspace import Workspace


def _on_execution(act: Callable[[Workspace, Execution], None]) -> Callable[[Workspace, str], None]:
    def fire(ws: Workspace, id: str) -> None:
        if (ex := execution.load(ws, id)) is not None:
            act(ws, ex)

    return fire


def _pace(ws: Workspace, _: None) -> None:
    ws.ledger.pace_timer = ""
    admission.let_paced_go(ws)


def _silence(ws: Workspace, pair: str) -> None:
    if ping_pong.fall_silent(ws, pair):
        starts.release_pair(ws, pair)


TIMERS: Final[dict[str, Callable[[Workspace, Any], None]]] = {
    "wake": _on_execution(arrivals.conclude_wait),
    "settled": _on_execution(starts.when_settled),
    "expire": _on_execution(holding.expire),
    "start": starts.by_step,
    "pace": _pace,
    "quiet": lambda ws, _: breaker.happen(ws, "quiet_window"),
    "silence": _silence,
}
JOBS: Final[dict[str, jobs.Worker]] = {
    **dict.fromkeys(("release", "discard", "thin"), releases.work),
    **dict.fromkeys(("cancel", "restart", "retime", "edit"), selections.work),
    "bulk_start": bulk.work,
}


def deliver(ws: Workspace, event: Event, at: int, cause: object, is_command: bool) -> bool:
    """Acts on an input whose turn it is. False if it must be delivered again."""
    ws.partition.allowance = ws.partition.spent + SLICE_UNITS
    if is_command:
        commands.obey(ws, event, at)
        return True
    return arrivals.arrive(ws, event, at, cause)


def is_behind(ws: Workspace) -> bool:
    ledger = ws.ledger
    if ledger.queues and (keys.INBOX in ledger.queues or keys.URGENT_JOB in ledger.queues):
        return True
    return bool(ledger.timer_cursor) and timers.due_of(ledger.timer_cursor) <= ws.partition.clock


def park(ws: Workspace, value: bytes, attributes: Json | None, at: int, is_command: bool, low: bool) -> None:
    parked = {"value": base64.b64encode(value).decode(), "attributes": attributes, "at": at}
    queues.push(ws, keys.INBOX, {**parked, "now": ws.partition.clock, "is_command": is_command, "low": low})


class Scheduler:
    """`in_hand` is the key of the stored work that is being done, so that a fault can be laid at its door."""

    def __init__(self) -> None:
        self.in_hand: str | None = None
        self.faulty: dict[str, str] = {}  # work to be given up when its turn comes, and its fault

    def catch_up(self, ws: Workspace) -> bool:
        """Before an input. True if it is now that input's turn."""
        has_backlog = keys.INBOX in ws.ledger.queues
        self._work(ws, CATCH_UP_UNITS if has_backlog else SLICE_UNITS, background=False)
        return not is_behind(ws)

    def give_slice(self, ws: Workspace) -> None:
        self._work(ws, SLICE_UNITS, background=True)
        reschedule(ws, to_the_back=True)

    def _work(self, ws: Workspace, units: int, *, background: bool) -> None:
        """Each piece may take a whole slice, so that what it does never depends on what went before it."""
        partition = ws.partition
        end = partition.spent + units
        while partition.spent < end:
            partition.allowance = partition.spent + SLICE_UNITS
            if not self._do_next(ws, background):
                break
            partition.spent += 1
            self.in_hand = None
        ws.save_ledger()

    def _do_next(self, ws: Workspace, background: bool) -> bool:
        clock = ws.partition.clock
        if (key := queues.head_key(ws, keys.URGENT_JOB)) is not None:
            ws.now = ws.state.get(key)["now"]
            return self._do_job(ws, keys.URGENT_JOB, key)
        parked = queues.head_key(ws, keys.INBOX)
        if (timer := timers.first_due(ws, clock if parked is None else ws.state.get(parked)["now"])) is not None:
            return self._fire(ws, timer)
        if parked is not None:
            return self._deliver_parked(ws, parked)
        ws.now = clock
        if background and ws.ledger.pacing:
            ws.ledger.pacing = False
            return self._fire(ws, timers.set_timer(ws, clock, "pace", None))
        if background and (key := queues.head_key(ws, keys.BACKGROUND_JOB)) is not None:
            return self._do_job(ws, keys.BACKGROUND_JOB, key)
        return False

    def _fire(self, ws: Workspace, timer: str) -> bool:
        key = timers.key_of(ws, timer)
        kind, about = row = ws.state.get(key)
        ws.now = timers.due_of(timer)
        ws.state.delete(key)
        if not self._gives_up(ws, key, row):
            TIMERS[kind](ws, about)
        return True

    def _do_job(self, ws: Workspace, queue: str, key: str) -> bool:
        job = ws.state.get(key)
        ws.state.put(key, job)
        if self._gives_up(ws, key, job) or JOBS[job["do"]](ws, job):
            queues.pop(ws, queue)
        return True

    def _deliver_parked(self, ws: Workspace, key: str) -> bool:
        parked = ws.state.get(key)
        ws.now = parked["now"]
        if not self._gives_up(ws, key, parked):
            value = base64.b64decode(parked["value"])
            document = read_document(value, parked["attributes"])
            event = read_event(document, value, is_command=parked["is_command"])
            event.low = parked["low"]
            if not deliver(ws, event, parked["at"], document.get("cause"), parked["is_command"]):
                return True
        queues.pop(ws, keys.INBOX)
        return True

    def _gives_up(self, ws: Workspace, key: str, row: Any) -> bool:
        self.in_hand = key
        if key not in self.faulty:
            return False
        fault = BadInput("internal_error", self.faulty[key])
        outputs.dead_letter(ws.partition, fault, {"row": key}, orjson.dumps(row), ws.now, ws.id)
        return True


def reschedule(ws: Workspace, *, to_the_back: bool = False) -> None:
    """Brings the workspace's entry in the agenda up to date."""
    partition, ledger = ws.partition, ws.ledger
    clock, agenda = partition.clock, partition.agenda
    ws.rescheduled = False
    ws.save_ledger()
    due = timers.due_of(ledger.timer_cursor) if ledger.timer_cursor else None
    reached = clock if due is None else due
    if ledger.queues or ledger.pacing:
        due, reached = clock, min(reached, ws.now, ledger.queued_since if ledger.queues else clock)
    if due is None:
        agenda.set(ws.id, None)
    elif to_the_back or not agenda.covers(ws.id, due, reached, clock):
        partition.turns += 1
        agenda.set(ws.id, (max(due, clock), partition.turns, ws.id, reached))
