"""Wakes and starts what one event has reached, a slice at a time.

An event that has more to do stays at the head of its workspace's inbox, and a row says how far it has come. Nothing
else happens in the workspace meanwhile, so the slices together do what one pass would.
"""

from typing import Any, Final, NotRequired, TypedDict

from mypy_extensions import mypyc_attr

from flowbrake.processors.definitions.program import Trigger
from flowbrake.processors.executions import budget, lifecycle
from flowbrake.processors.executions.execution import Execution, new_cascade
from flowbrake.processors.guards import echo
from flowbrake.processors.guards.kit.guard import Arrival
from flowbrake.processors.guards.order import guards_with
from flowbrake.processors.model.limits import FAN_OUT_UNITS, INPUT_BYTES, INPUT_UNITS
from flowbrake.processors.model.lineage import Lineage
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.model.work import TICKS_IN_A_UNIT, Meter
from flowbrake.processors.pipeline import remembering, starts, waking, watching
from flowbrake.processors.workspaces.queues import Queue
from flowbrake.processors.workspaces.surroundings import Surroundings
from flowbrake.processors.workspaces.workspace import Workspace

_REMEMBERING: Final = guards_with("remember_event")


class Remainder(TypedDict):
    source: str
    lineage: list[Any] | None
    is_restored: bool
    key: str
    refusal: list[Any] | None
    had_effect: bool
    may_start: bool
    waking: waking.Waking | None
    cascade: str
    started: str
    units: int
    bytes: int
    unwatched: NotRequired[int]
    forgets: NotRequired[bool]


REMAINDERS: Final = Queue[Remainder]("M")  # one at most


@mypyc_attr(acyclic=True, free_list_len=1)
class FanOut:
    refusal: Verdict | None = None  # which each start gets
    had_effect: bool = False
    unwatched: int = 0  # how many of the workspace's `when` triggers have yet to see the record
    forgets: bool = False  # the record, once all have read it
    wakes: waking.Waking | None = None  # while there may be more to wake
    cascade: str = ""
    started: str = ""  # the last workflow that it is done with
    units: int = 0  # that its starts have used
    written: int = 0  # bytes, likewise

    def __init__(self, arrival: Arrival, triggers: list[Trigger], is_sifted: bool) -> None:
        """Unless `is_sifted`, the conditions of the triggers have yet to be tested."""
        self.arrival = arrival
        self.triggers = triggers
        self.is_sifted = is_sifted

    def go_on(self, ws: Workspace, until: int) -> bool:
        """While less than `until` is spent. True once it is done."""
        if not ((not self.unwatched or self._watch_each(ws, until)) and self._wake_and_start(ws, until)):
            return False
        if self.forgets:
            remembering.forget(ws, self.arrival.event.subject)
        return True

    def _watch_each(self, ws: Workspace, until: int) -> bool:
        partition = ws.partition
        while self.unwatched:
            if partition.spent >= until:
                return False
            spent, written = partition.spent, partition.written
            watching.look(ws, self.arrival, ws.listeners.marks[-self.unwatched], self._is_spent())
            self.unwatched -= 1
            self.units += partition.spent - spent
            self.written += partition.written - written
        return True

    def _is_spent(self) -> bool:
        return self.units > INPUT_UNITS or self.written > INPUT_BYTES

    def _wake_and_start(self, ws: Workspace, until: int) -> bool:
        if (wakes := self.wakes) is not None:
            if not waking.by_event(ws, self.arrival.event, self._intercepting(ws), wakes, until):
                return False
            self.wakes, self.had_effect = None, self.had_effect or wakes["woke"]
            if wakes["is_taken"]:
                self.triggers, self.arrival.is_answer = [], True
        if not self.cascade:
            if self.had_effect and self.refusal is None:
                for guard in _REMEMBERING:
                    guard.remember_event(ws, self.arrival)
            if not self.triggers:
                return True
            ws.ledger.serial += 1
            self.cascade = new_cascade(ws.ledger.serial, self.arrival.key)
        return self._start_each(ws, until)

    def _intercepting(self, ws: Workspace) -> list[Trigger]:
        triggers = [trigger for trigger in self.triggers if trigger.intercept]
        return triggers if self.is_sifted or not triggers else starts.sift(ws, triggers, self.arrival.event)[0]

    def _start_each(self, ws: Workspace, until: int) -> bool:
        partition = ws.partition
        start: Execution | None = None
        for trigger in self.triggers:
            if trigger.workflow <= self.started:
                continue
            if start is None or start.workflow.id != trigger.workflow:
                if start is not None:
                    self.started = start.workflow.id
                if partition.spent >= until:
                    return False
                start = self._new_start(ws, trigger)
            spent, written = partition.spent, partition.written
            if self._try(ws, start, trigger):
                self.started = trigger.workflow
            self.units += partition.spent - spent
            self.written += partition.written - written
        return True

    def _new_start(self, ws: Workspace, trigger: Trigger) -> Execution:
        arrival, workflow = self.arrival, ws.workflows[trigger.workflow]
        ignores_echo = echo.is_ignored(arrival, workflow)
        start = starts.new_start(workflow, arrival.sent if ignores_echo else arrival.event, self.cascade, arrival.at)
        if arrival.lineage is not None and not ignores_echo:
            start.descend_from(arrival.lineage)
        start.followed, start.weight = start.parent is None, arrival.weight
        return start

    def _try(self, ws: Workspace, start: Execution, trigger: Trigger) -> bool:
        """False if the trigger doesn't match after all."""
        is_spent = self._is_spent()
        matches: bool | None = True
        if not self.is_sifted:
            meter = Meter(0) if is_spent else budget.meter_for(ws, start)
            matches = trigger.matches(self.arrival.event, Surroundings(ws, None), meter)
            ws.partition.spent += meter.units
            if matches is False:
                return False
        start.trigger, start.throttle = trigger.index, trigger.throttle
        if self.refusal is not None:
            lifecycle.finish(ws, start, self.refusal)
        elif is_spent:
            lifecycle.finish(ws, start, budget.input_exceeded(ws, start))
        elif matches is None:
            budget.fail(ws, start, f"its trigger's `where` {budget.TOO_MUCH_WORK}")
        else:
            starts.OF_AN_EVENT.take(ws, start)
        return True

    def save(self, ws: Workspace) -> None:
        arrival, no, line = self.arrival, self.refusal, self.arrival.lineage
        row: Remainder = {
            "source": arrival.event.source,
            "lineage": None if line is None else line.to_row(),
            "is_restored": arrival.is_restored,
            "key": arrival.key,
            "refusal": None if no is None else [no.status, no.reason, no.detail, no.setting, no.until],
            "had_effect": self.had_effect,
            "may_start": bool(self.triggers),
            "waking": self.wakes,
            "cascade": self.cascade,
            "started": self.started,
            "units": self.units,
            "bytes": self.written,
        }
        if self.unwatched or self.forgets:
            row["unwatched"], row["forgets"] = self.unwatched, self.forgets
        REMAINDERS.push(ws, row, arrival.at)


def take_up(ws: Workspace, arrival: Arrival) -> bool:
    """The next slice of the event that is under way. True once it is done."""
    row = REMAINDERS.require(ws, REMAINDERS.head_key(ws) or "")
    REMAINDERS.pop(ws)
    arrival.event, arrival.key = arrival.sent.tagged(row["source"]), row["key"]
    arrival.lineage = None if row["lineage"] is None else Lineage(*row["lineage"])
    arrival.is_restored = row["is_restored"]
    triggers = ws.listeners.triggers.candidates(arrival.event, Surroundings(ws, None)) if row["may_start"] else []
    ws.partition.spent += len(triggers) // TICKS_IN_A_UNIT
    setup = arrival.weight + len(triggers) // TICKS_IN_A_UNIT  # paid anew for each slice
    fan_out = FanOut(arrival, triggers, False)
    fan_out.refusal = None if row["refusal"] is None else Verdict(*row["refusal"])
    fan_out.had_effect, fan_out.wakes, fan_out.cascade = row["had_effect"], row["waking"], row["cascade"]
    fan_out.started, fan_out.units, fan_out.written = row["started"], row["units"], row["bytes"]
    fan_out.unwatched, fan_out.forgets = row.get("unwatched", 0), row.get("forgets", False)
    if fan_out.go_on(ws, ws.partition.spent + max(FAN_OUT_UNITS, 2 * setup)):
        return True
    fan_out.save(ws)
    return False
