"""An execution while it runs: its chain of workflows, and the ways in which a step can end its turn."""

from typing import Any, Final

from mypy_extensions import mypyc_attr

from flowbrake.processors.definitions.step import Step
from flowbrake.processors.definitions.templates import Filtered, Template
from flowbrake.processors.executions import budget, holding, lifecycle
from flowbrake.processors.executions.execution import Execution, Place
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.model.limits import TURN_BYTES
from flowbrake.processors.model.lineage import code_of
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import clip, to_json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.model.work import weigh
from flowbrake.processors.workspaces.surroundings import Surroundings
from flowbrake.processors.workspaces.workspace import Deployed, Workspace

MAX_STEP_DETAIL: Final = 400


@mypyc_attr(acyclic=True, free_list_len=1)
class Frame:
    """One workflow of the chain. `at` is the step to run, and `reach` the first that a `jump_to` can reach."""

    __slots__ = ("at", "reach", "workflow")

    def __init__(self, workflow: Deployed, at: int, reach: int) -> None:
        self.workflow = workflow
        self.at = at
        self.reach = reach


@mypyc_attr(acyclic=True, free_list_len=1)
class Run:
    """A method that ends a step returns what a handler then must: whether the execution goes on."""

    __slots__ = ("ex", "frames", "unsent", "ws")

    def __init__(self, ws: Workspace, ex: Execution) -> None:
        self.ws = ws
        self.ex = ex
        self.unsent: Json | None = None  # in shadow: what the step in hand would have emitted
        if ex.place is None:
            self.frames = [Frame(ex.workflow, 0, 0)]
            return
        self.frames = [_frame_at(ws.workflows[place.workflow], place) for place in ex.places()]
        if ex.passed:
            frame = self.frames[-1]
            frame.at = frame.workflow.steps[frame.at].next

    def save_place(self, *, passed: bool) -> None:
        self.ex.place = [_place_of(frame) for frame in self.frames]
        self.ex.passed = passed

    def path(self) -> str:
        record = code_of(self.ex.event.subject)
        path = self.ex.path
        for frame in self.frames:
            path += frame.workflow.code + record
        return path

    def fill(self, template: Template) -> Any:
        """None where that would be too large, or its filters too much work."""
        if isinstance(template, Filtered):
            return budget.fill(self.ws, self.ex, template)
        event, context = self.ex.event, Surroundings(self.ws, self.ex.answers)
        return None if template.would_overflow(event, context) else template.fill(event, context)

    def log(self, step: Step, outcome: Json | None = None) -> None:
        """The step has run."""
        ex = self.ex
        if self.unsent is not None:
            outcome, self.unsent = {**(outcome or {}), **self.unsent}, None
        if len(self.frames) > 1:
            outcome = {**(outcome or {}), "workflow": self.frames[-1].workflow.id}
        entry = step.entry_json if outcome is None else to_json({**step.entry, **outcome})
        ex.steps_run += 1
        ex.logged_bytes += 1 + (step.entry_bytes if outcome is None else len(entry.encode()))
        ex.logged.append(entry)

    def go_on(self, step: Step, outcome: Json | None = None) -> bool:
        """Logs the step, and moves to the one after it."""
        self.log(step, outcome)
        self.frames[-1].at = step.next
        return True

    def go_on_failed(self, step: Step, reason: Reason, detail: str) -> bool:
        """The step fails, and the execution doesn't."""
        return self.go_on(step, failure(reason, detail))

    def go_on_skipped(self, step: Step, verdict: Verdict) -> bool:
        detail = clip(verdict.detail or "", MAX_STEP_DETAIL)
        return self.go_on(step, {"status": verdict.status, "reason": verdict.reason, "detail": detail})

    def fail_to_fill(self, step: Step, reason: Reason, detail: str) -> bool:
        """What `fill` gave is of no use, which may be for want of budget."""
        if budget.is_spent(self.ws, self.ex):
            return self.fail_over_budget(step, budget.TOO_MUCH_WORK)
        return self.fail(step, reason, detail)

    def fail(self, step: Step, reason: Reason, detail: str) -> bool:
        self.log(step, failure(reason, detail))
        lifecycle.finish(self.ws, self.ex, reason.verdict(f"step `{step.id}`: {detail}"))
        return False

    def fail_over_budget(self, step: Step, detail: str) -> bool:
        self.log(step, failure(budget.REASON, f"it {detail}"))
        budget.fail(self.ws, self.ex, f"step `{step.id}` {detail}")
        return False

    def can_afford(self, document: bytes) -> bool:
        """Counts some JSON that a step has made."""
        self.ws.partition.spent += weigh(document)
        self.ex.sent_bytes += len(document)
        return self.ex.sent_bytes <= TURN_BYTES

    def stop_before(self, verdict: Verdict) -> bool:
        """The step hasn't run. If the execution goes on later, it begins there."""
        self.save_place(passed=False)
        holding.stop(self.ws, self.ex, verdict)
        return False


def failure(reason: Reason, detail: str) -> Json:
    return {"status": "failed", "reason": reason.name, "detail": clip(detail, MAX_STEP_DETAIL)}


def _place_of(frame: Frame) -> list[Any]:
    steps = frame.workflow.steps
    return list(Place(frame.workflow.id, steps[frame.at].id, steps[frame.reach - 1].id if frame.reach else None))


def _frame_at(workflow: Deployed, place: Place) -> Frame:
    at = workflow.step_named[place.step].index
    if place.barrier is None:
        return Frame(workflow, at, 0)
    last_out_of_reach = workflow.step_named.get(place.barrier)
    return Frame(workflow, at, at if last_out_of_reach is None else last_out_of_reach.index + 1)
