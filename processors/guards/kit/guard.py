"""The hooks of a guard, in the order in which the engine calls them. A guard defines only those that it needs."""

from collections.abc import Sequence
from typing import Any, Final

from mypy_extensions import mypyc_attr

from flowbrake.processors.definitions.settings import Setting
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.executions import holding
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.guards.kit.paper import Foresight, Lap, Leg
from flowbrake.processors.guards.kit.windows import RecordMemory
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.lineage import Lineage
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspaces.timers import Timer
from flowbrake.processors.workspaces.workspace import Deployed, Workspace

# The ways in which work comes to the guards.
BY_EVENT: Final = "event"
BY_STEP: Final = "step"
BY_COMMAND: Final = "command"
BY_SCHEDULE: Final = "schedule"
GOING_ON: Final = "going on"  # it wakes, is released or is restarted
EVERY_WAY: Final = (BY_EVENT, BY_STEP, BY_COMMAND, BY_SCHEDULE, GOING_ON)


@mypyc_attr(acyclic=True, free_list_len=1)
class Arrival:
    """An event on its way in. `sent` is as it came; `event` and `lineage` have what a guard has restored."""

    must_be_taken: bool = False  # even if it starts and wakes nothing
    is_restored: bool = False
    is_answer: bool = False  # a question has taken it
    key: str = ""  # which names it within its workspace
    echoed: Any = None
    weight: int = 0  # of the input, in units

    def __init__(self, sent: Event, at: int, cause: object, lineage: Lineage | None) -> None:
        self.sent = sent
        self.event = sent
        self.at = at
        self.cause = cause
        self.lineage = lineage


@mypyc_attr(acyclic=True, free_list_len=1)
class Action:
    """What a step is about to ask of the host. `workflow` is the step's own: in a hand-off, not the execution's."""

    is_typical: bool = True  # of the workflow's honest load, so that a cap may learn from it
    is_retry: bool = False  # of a `try`, so no sign of a loop; it counts against caps all the same

    def __init__(self, workflow: Deployed, step: Step, subject: str, params: Json, cause: str) -> None:
        self.workflow = workflow
        self.step = step
        self.subject = subject
        self.params = params
        self.cause = cause


class Pipeline:
    """The way back in, for work that a guard has kept."""

    def admit(self, ws: Workspace, ex: Execution) -> None:
        """It meets the guards of work that is `GOING_ON`, and runs if they let it."""
        raise NotImplementedError

    def go_on_after(self, guard: "Guard", ws: Workspace, start: Execution) -> None:
        """An event's start meets the guards that come after this one."""
        raise NotImplementedError

    def release(self, ws: Workspace, queue: str) -> None:
        """Admits all that a queue of held work has now, as a background job."""
        raise NotImplementedError

    def hold_again(self, ws: Workspace, queue: str, verdict: Verdict) -> None:
        """Gives all that a queue of held work has now another reason, as a background job."""
        raise NotImplementedError

    def limits_changed(self, ws: Workspace) -> None:
        """Calls `on_new_limits` of every guard."""
        raise NotImplementedError


class Guard:
    def __init__(
        self,
        *settings: Setting[Any],
        meets: tuple[str, ...] = (BY_EVENT,),
        timer: Timer[Any] | None = None,
        misplaced: dict[str, str] | None = None,
    ) -> None:
        """`misplaced` has keys that people may take for its setting, and what to tell them."""
        self.settings = settings
        self.meets = meets
        self.timer = timer
        self.misplaced = misplaced or {}

    # An event.

    def restore(self, ws: Workspace, arrival: Arrival) -> None:
        """Before triggers are matched. It changes no row."""

    def check_event(self, ws: Workspace, arrival: Arrival) -> Verdict | None:
        """With a verdict the event has no effect at all, and each of its starts gets that verdict."""
        return None

    def take_event(self, ws: Workspace, arrival: Arrival) -> None:
        """It has passed, and is about to wake and start executions."""

    def remember_event(self, ws: Workspace, arrival: Arrival) -> None:
        """It has matched a trigger, or has woken or canceled an execution."""

    # A start.

    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        """None lets it by."""
        return None

    def lets_by(self, ws: Workspace, start: Execution, pipeline: Pipeline) -> bool:
        """For a guard that does more than give `check`'s verdict. If False, it has dealt with the start."""
        verdict = self.check(ws, start)
        if verdict is not None:
            holding.stop(ws, start, verdict)
        return verdict is None

    def open_window(self, ws: Workspace, start: Execution, record: RecordMemory) -> None:
        """The start has passed the last `Window` in the order. This is called from the last guard to the first."""

    def on_begin(self, ws: Workspace, start: Execution) -> None:
        """It has passed every guard, and is about to run its first step."""

    # A running execution.

    def check_progress(self, ws: Workspace, ex: Execution) -> Verdict | None:
        """Before each step of any kind."""
        return None

    def check_action(self, ws: Workspace, ex: Execution, action: Action) -> Verdict | None:
        """With a verdict the step isn't emitted, and the execution stops there unless that is `skipped`."""
        return None

    def remember_action(self, ws: Workspace, ex: Execution, action: Action) -> None:
        """The step was emitted. This is called from the last guard to the first."""

    # Later.

    def on_failure(self, ws: Workspace, ex: Execution) -> None:
        """The `try` at which it stands has given up."""

    def on_timer(self, ws: Workspace, about: Any, pipeline: Pipeline) -> None:
        """A timer of its own kind has fired."""

    def on_cancel(self, ws: Workspace, ex: Execution) -> None:
        """An execution that had opened windows was canceled from outside."""

    def on_release(self, ws: Workspace, ex: Execution) -> None:
        """Work that was held for an admin is about to go on."""

    def on_new_limits(self, ws: Workspace, pipeline: Pipeline) -> None:
        """The policy or the breaker's state has changed."""

    # For `check`.

    def foresee_lap(self, lap: Lap) -> Foresight | None:
        """What it would do to this start of a loop."""
        return None

    def foresee_loop(self, legs: Sequence[Leg]) -> Foresight | None:
        """What it would do in the long run, to a loop of which no single lap is refused."""
        return None
