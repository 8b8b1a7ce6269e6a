"""Keeps each workspace's work in order, however it is cut into slices.

An input comes after the workspace's urgent jobs and the timers that are due by then. If those are more than one slice,
the input waits behind them in the workspace's stored inbox, and the partition goes on with other workspaces. Background
work runs when nothing else of that workspace is due. Inputs also wait while their workspace rests.
"""

import base64
from collections.abc import Callable
from typing import Any, Final

import orjson

from flowbrake.processors.commands import catalog, orders, progress
from flowbrake.processors.executions import outputs
from flowbrake.processors.guards import pacing
from flowbrake.processors.model.events import BY_OPERATOR, BadInput, Event, read_document, read_event
from flowbrake.processors.model.limits import CATCH_UP_UNITS, COSTLY_PIECE_UNITS, MIB, SLICE_UNITS
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.work import weigh
from flowbrake.processors.pipeline import arrivals
from flowbrake.processors.pipeline.fan_out import REMAINDERS
from flowbrake.processors.scheduling.handlers import ON_TIMER, WORKERS
from flowbrake.processors.workspaces import inbox, rests, timers
from flowbrake.processors.workspaces.agenda import Entry
from flowbrake.processors.workspaces.inbox import INBOX, Parked
from flowbrake.processors.workspaces.jobs import BACKGROUND, URGENT, Job
from flowbrake.processors.workspaces.queues import Queue
from flowbrake.processors.workspaces.timers import TIMERS
from flowbrake.processors.workspaces.workspace import Workspace

COMMAND_FACTOR: Final = 12  # checking and compiling a command's data, against reading it
INDEXING_UNITS: Final = 100  # for each MiB of compiled definitions, which are indexed anew after a change


def deliver(
    ws: Workspace, event: Event, at: int, cause: object, is_command: bool, weight: int, insight: Json | None
) -> bool:
    """Acts on an input whose turn it is. False if it must be delivered again."""
    partition = ws.partition
    partition.allowance = partition.spent + SLICE_UNITS
    if not is_command:
        return arrivals.arrive(ws, event, at, cause, weight, insight)
    began = partition.spent
    is_done = catalog.obey(ws, event, at)
    partition.spent += COMMAND_FACTOR * weight + ws.memory // MIB * INDEXING_UNITS
    _rest_if_costly(ws, began)
    return is_done


def _deliver_input(ws: Workspace, parked: Parked) -> bool:
    value = base64.b64decode(parked["value"])
    document = read_document(value, parked["attributes"])
    event = read_event(document, value, is_command=parked["is_command"])
    event.low, weight = parked["low"], weigh(value)
    ws.partition.spent += weight
    cause, insight = document.get("cause"), parked.get("insight")
    is_done = deliver(ws, event, parked["at"], cause, parked["is_command"], weight, insight)
    _pass_to_twin(ws, parked)
    return is_done


def _pass_to_twin(ws: Workspace, parked: Parked) -> None:
    if ws.for_twin is not None:
        passed = parked.copy()
        passed["insight"], ws.for_twin, ws.rescheduled = ws.for_twin, None, True
        inbox.pass_to(ws.twin, passed)


def _rest_if_costly(ws: Workspace, began: int) -> None:
    if ws.partition.spent - began > COSTLY_PIECE_UNITS:
        rests.begin(ws)


def is_behind(ws: Workspace) -> bool:
    ledger = ws.ledger
    if ledger.queues and (rests.is_resting(ws) or not (INBOX.is_empty(ws) and URGENT.is_empty(ws))):
        return True
    return bool(ledger.timer_cursor) and timers.due_of(ledger.timer_cursor) <= ws.partition.clock


class Scheduler:
    """`in_hand` is the key of the stored work that is being done, so that a fault can be laid at its door."""

    def __init__(self) -> None:
        self.in_hand: str | None = None
        self.faulty: dict[str, str] = {}  # work to be given up when its turn comes, and its fault
        self.condemned: frozenset[str] = frozenset()  # likewise, by an operator
        self.announce: Callable[[str], None] | None = None

    def take(
        self, ws: Workspace, event: Event, at: int, cause: object, is_command: bool, value: bytes, headers: Json | None
    ) -> None:
        """Acts on an input now, or parks it as it came: as `value`, and the attributes that were in its `headers`."""
        weight = weigh(value)
        ws.partition.spent += weight
        has_its_turn = not is_behind(ws) or (not rests.is_resting(ws) and self.catch_up(ws))
        if has_its_turn:
            ws.now = ws.partition.clock
        if not (has_its_turn and deliver(ws, event, at, cause, is_command, weight, None)):
            INBOX.push(ws, inbox.as_it_came(value, headers, at, ws.partition.clock, is_command, event.low), at)
        elif ws.for_twin is not None:
            _pass_to_twin(ws, inbox.as_it_came(value, headers, at, ws.now, is_command, event.low))
            if not rests.is_resting(ws.twin):
                self.catch_up(ws.twin)
        if ws.rescheduled:
            reschedule(ws)

    def catch_up(self, ws: Workspace) -> bool:
        """Before an input. True if it is now that input's turn."""
        rests.end(ws)
        has_backlog = not INBOX.is_empty(ws)
        self._work(ws, CATCH_UP_UNITS if has_backlog else SLICE_UNITS, background=False)
        return not is_behind(ws)

    def give_slice(self, ws: Workspace) -> None:
        rests.end(ws)
        self._work(ws, SLICE_UNITS, background=True)
        reschedule(ws, to_the_back=True)

    def _work(self, ws: Workspace, units: int, *, background: bool) -> None:
        """Each piece may take a whole slice, so that what it does never depends on what went before it."""
        partition = ws.partition
        end = partition.spent + units
        while partition.spent < end and not rests.is_resting(ws):
            began, partition.allowance = partition.spent, partition.spent + SLICE_UNITS
            if not self._do_next(ws, background):
                break
            partition.end_piece()
            partition.spent += 1
            _rest_if_costly(ws, began)
            self.in_hand = None
            if self.announce is not None:
                self.announce("")
        ws.save_ledger()

    def _do_next(self, ws: Workspace, background: bool) -> bool:
        clock = ws.partition.clock
        if ws.live is not None:  # it may not pass the inputs that it has yet to be given
            clock = inbox.next_moment(ws.live) or clock
        if not REMAINDERS.is_empty(ws):
            return self._deliver_parked(ws, INBOX.head_key(ws) or "")
        if (key := URGENT.head_key(ws)) is not None:
            ws.now = URGENT.require(ws, key)["now"]
            return self._do_job(ws, URGENT, key)
        parked = INBOX.head_key(ws)
        if (timer := timers.first_due(ws, clock if parked is None else INBOX.require(ws, parked)["now"])) is not None:
            return self._fire(ws, timer)
        if parked is not None:
            return self._deliver_parked(ws, parked)
        ws.now = clock
        if background and (timer := pacing.timer_for_next_slice(ws)) is not None:
            return self._fire(ws, timer)
        if background and (key := BACKGROUND.head_key(ws)) is not None:
            return self._do_job(ws, BACKGROUND, key)
        return False

    def _fire(self, ws: Workspace, timer: str) -> bool:
        key = timers.key_of(ws, timer)
        row = TIMERS.require(ws, key)
        ws.now = timers.due_of(timer)
        TIMERS.delete(ws, key)
        if not self._gives_up(ws, key, list(row)):
            ON_TIMER[row.kind](ws, row.about)
        return True

    def _do_job(self, ws: Workspace, queue: Queue[Job], key: str) -> bool:
        job = queue.require(ws, key)
        queue.put(ws, key, job)
        if self._gives_up(ws, key, job) or WORKERS[job["do"]](ws, job):
            queue.pop(ws)
        return True

    def _deliver_parked(self, ws: Workspace, key: str) -> bool:
        parked = INBOX.require(ws, key)
        ws.now = parked["now"]
        if not self._gives_up(ws, key, parked):
            if not (orders.carry_out(ws, parked["order"]) if "order" in parked else _deliver_input(ws, parked)):
                return True
        elif not REMAINDERS.is_empty(ws):
            REMAINDERS.pop(ws)
        else:
            progress.forget(ws)
        INBOX.pop(ws)
        return True

    def _gives_up(self, ws: Workspace, key: str, row: Any) -> bool:
        self.in_hand = key
        name = f"{key}@{row['now'] if isinstance(row, dict) else ws.now}"  # a queue uses its keys again
        if self.announce is not None:
            self.announce(name)
        if key not in self.faulty and name not in self.condemned:
            return False
        fault = BadInput("internal_error", self.faulty[key]) if key in self.faulty else BY_OPERATOR
        outputs.dead_letter(ws.partition, fault, {"row": key}, orjson.dumps(row), ws.now - ws.partition.set_back, ws.id)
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
        agenda.set(ws.name, None)
    elif to_the_back or not agenda.covers(ws.name, due, reached, clock):
        partition.turns += 1
        agenda.set(ws.name, Entry(max(due, clock), partition.turns, ws.name, reached))
    if ws.loaded_twin is not None and ws.loaded_twin.rescheduled:
        reschedule(ws.loaded_twin)
