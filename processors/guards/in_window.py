"""What becomes of a start that `cooldown`, `dedup` or `burst` refuses, and of a window whose execution is canceled.

With `in_window: latest` the start waits for the window to end, unless a later one takes its place.
"""

from typing import Any, Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting
from flowbrake.processors.executions import execution, lifecycle
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.states import SKIPPED, WAITING
from flowbrake.processors.guards.kit.guard import Guard, Pipeline
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables.table import Table
from flowbrake.processors.workspaces.timers import Timer
from flowbrake.processors.workspaces.workspace import Workspace

SETTING: Final = Setting("in_window", written.one_of("drop", "latest"), "drop", str)
GIVE_BACK: Final = Setting("give_back", written.SWITCH, False, bool, adaptive=True)
WINDOW_ENDS: Final = Timer[str]("window")  # about an execution
LATEST: Final = Table[str]("N")  # the execution that waits, by workflow, window, and record or conversation


class Window(Guard):
    """A guard whose `check` refuses a start until the verdict's `until`. Its setting has its reason's name."""

    def place(self, start: Execution) -> str | None:
        """What its window is on."""
        raise NotImplementedError

    def give_back(self, ws: Workspace, ex: Execution) -> None:
        """Closes the window that the execution opened, at `opened_at`."""
        raise NotImplementedError

    def lets_by(self, ws: Workspace, start: Execution, pipeline: Pipeline) -> bool:
        verdict = self.check(ws, start)
        if verdict is None:
            return True
        key = self._key_of_latest(start)
        if key is None or verdict.until is None:
            lifecycle.finish(ws, start, verdict)
            return False
        self._replace(ws, key, start)
        LATEST.put(ws, key, start.id)
        start.own_row(key)
        start.timer = WINDOW_ENDS.set(ws, verdict.until, start.id)
        detail = f"{verdict.detail}, when this goes on unless a later event takes its place"
        lifecycle.park(ws, start, Verdict(WAITING, None, detail, verdict.setting, verdict.until))
        return False

    def opened(self, ws: Workspace, start: Execution) -> None:
        """What waited for an earlier window is now out of date."""
        if (key := self._key_of_latest(start)) is not None:
            self._replace(ws, key, start)
        if GIVE_BACK.of(start.workflow.settings):
            start.opened_at = start.at

    def on_cancel(self, ws: Workspace, ex: Execution) -> None:
        if ex.opened_at is not None:
            self.give_back(ws, ex)

    def _key_of_latest(self, start: Execution) -> str | None:
        if SETTING.of(start.workflow.settings) == "drop" or start.trigger < 0:
            return None
        place = self.place(start)
        return None if place is None else LATEST.key(start.workflow.scope, f"{self.settings[0].name}:{place}")

    def _replace(self, ws: Workspace, key: str, start: Execution) -> None:
        id = LATEST.get(ws, key)
        if id is not None and (earlier := execution.load(ws, id)) is not None:
            detail = f"it waited for the window to end, and the later event {start.event.id} took its place"
            lifecycle.finish(ws, earlier, Verdict(SKIPPED, self.settings[0].name, detail, "in_window: latest"))


class InWindow(Guard):
    def on_timer(self, ws: Workspace, about: Any, pipeline: Pipeline) -> None:
        if (start := execution.load(ws, about)) is not None:
            lifecycle.activate(ws, start)
            start.at = ws.now
            pipeline.go_on_after(self, ws, start)


GUARD: Final = InWindow(SETTING, GIVE_BACK, timer=WINDOW_ENDS)
