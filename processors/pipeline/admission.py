"""Takes work through the guards that it meets, in their order, and runs it if none objects."""

from collections.abc import Sequence
from typing import Final

from librt.vecs import vec

from flowbrake.processors.definitions.remembered import REMEMBER
from flowbrake.processors.executions import budget, lifecycle
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import DECLARED, Runaway
from flowbrake.processors.guards.in_window import Window
from flowbrake.processors.guards.kit.guard import BY_EVENT, EVERY_WAY, GOING_ON, Guard, Pipeline
from flowbrake.processors.guards.kit.windows import RecordMemory
from flowbrake.processors.guards.order import GUARDS, guards_with
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.pipeline import releases, retiming
from flowbrake.processors.steps import interpreter
from flowbrake.processors.workspaces.workspace import Workspace

_WINDOWS: Final = guards_with("open_window", backwards=True)
_LAST_WINDOW: Final = max(n for n, guard in enumerate(GUARDS) if isinstance(guard, Window))
_BEGINNING: Final = guards_with("on_begin")
_WATCHING_LIMITS: Final = guards_with("on_new_limits")


class Way:
    """The guards that work meets which comes in one way: those up to the last window, and those after it."""

    def __init__(self, name: str, among: Sequence[Guard] = GUARDS) -> None:
        met = [guard for guard in guards_with("check", "lets_by") if name in guard.meets and guard in among]
        self.before = vec[Guard]([guard for guard in met if GUARDS.index(guard) <= _LAST_WINDOW])
        self.after = vec[Guard](met[len(self.before) :])
        self.opens_windows = name != GOING_ON

    def take(self, ws: Workspace, ex: Execution) -> None:
        budget.open_for(ws, ex)
        ws.partition.spent += ex.weight  # for the guards that read its data
        for guard in self.before:
            if not guard.lets_by(ws, ex, PIPELINE):
                return
        if self.opens_windows:
            record = RecordMemory(ws, ex)
            for guard in _WINDOWS:
                guard.open_window(ws, ex, record)
            record.save()
        for guard in self.after:
            if not guard.lets_by(ws, ex, PIPELINE):
                return
        if not ex.begun:
            for guard in _BEGINNING:
                guard.on_begin(ws, ex)
        elif ex.passed and REMEMBER.of(ws.settings) and not retiming.is_still_over(ws, ex):
            return
        interpreter.run(ws, ex)


WAYS: Final = {name: Way(name) for name in EVERY_WAY}
_AFTER: Final = {guard: Way(BY_EVENT, GUARDS[n + 1 :]) for n, guard in enumerate(GUARDS)}


class _Admission(Pipeline):
    def admit(self, ws: Workspace, ex: Execution) -> None:
        WAYS[GOING_ON].take(ws, ex)

    def go_on_after(self, guard: Guard, ws: Workspace, start: Execution) -> None:
        _AFTER[guard].take(ws, start)

    def release(self, ws: Workspace, queue: str) -> None:
        releases.begin(ws, self, "release", [queue])

    def hold_again(self, ws: Workspace, queue: str, verdict: Verdict) -> None:
        releases.hold_again(ws, self, queue, verdict)

    def limits_changed(self, ws: Workspace) -> None:
        for guard in _WATCHING_LIMITS:
            guard.on_new_limits(ws, self)


PIPELINE: Final = _Admission()
lifecycle.ON_CANCEL.extend(guard.on_cancel for guard in guards_with("on_cancel"))


def wake(ws: Workspace, ex: Execution) -> None:
    lifecycle.activate(ws, ex)
    PIPELINE.admit(ws, ex)


def restart(ws: Workspace, ex: Execution) -> None:
    """Clears the count that paused it."""
    reason = DECLARED[ex.reason or ""]
    assert isinstance(reason, Runaway)
    reason.clear(ex)
    ex.idle_since = None
    wake(ws, ex)
