"""An execution while it runs: its chain of workflows, and the ways in which a step can end its turn."""

from typing import Any

from flowbrake.processors import lifecycle
from flowbrake.processors.definitions.program import Step
from flowbrake.processors.execution import Execution
from flowbrake.processors.model.lineage import code_of
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import clip, to_json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspace import Deployed, Workspace


class Frame:
    """One workflow of the chain. `at` is the step to run, and `reach` the first that a `jump_to` can reach."""

    __slots__ = ("at", "reach", "workflow")

    def __init__(self, workflow: Deployed, at: int, reach: int) -> None:
        self.workflow = workflow
        self.at = at
        self.reach = reach


class Run:
    __slots__ = ("ex", "frames", "ws")

    def __init__(self, ws: Workspace, ex: Execution) -> None:
        self.ws = ws
        self.ex = ex
        if ex.place is None:
            self.frames = [Frame(ex.workflow, 0, 0)]
            return
        self.frames = [_thaw(ws.workflows[workflow], step, barrier) for workflow, step, barrier in ex.place]
        if ex.passed:
            frame = self.frames[-1]
            frame.at = frame.workflow.steps[frame.at].next

    def freeze(self, *, passed: bool) -> None:
        """Writes its place by step ids, which outlast an edit."""
        self.ex.place = [_freeze(frame) for frame in self.frames]
        self.ex.passed = passed

    def path(self) -> str:
        record = code_of(self.ex.event.subject)
        path = self.ex.path
        for frame in self.frames:
            path += frame.workflow.code + record
        return path

    def log(self, step: Step, outcome: Json | None = None) -> None:
        """The step has run."""
        ex = self.ex
        if len(self.frames) > 1:
            outcome = {**(outcome or {}), "workflow": self.frames[-1].workflow.id}
        entry = step.entry_json if outcome is None else to_json({**step.entry, **outcome})
        ex.steps_run += 1
        ex.logged_bytes += len(entry.encode()) + 1
        ex.logged.append(entry)

    def log_failure(self, step: Step, reason: str, detail: str) -> None:
        self.log(step, {"status": "failed", "reason": reason, "detail": clip(detail, 400)})

    def fail(self, step: Step, reason: str, detail: str) -> bool:
        """Ends the execution. Returns False, as a step does that has ended the turn."""
        self.log_failure(step, reason, detail)
        lifecycle.finish(self.ws, self.ex, Verdict("failed", reason, f"step `{step.id}`: {detail}"))
        return False


def _freeze(frame: Frame) -> list[Any]:
    steps = frame.workflow.steps
    return [frame.workflow.id, steps[frame.at].id, steps[frame.reach - 1].id if frame.reach else None]


def _thaw(workflow: Deployed, step: str, barrier: str | None) -> Frame:
    at = workflow.step_named[step].index
    if barrier is None:
        return Frame(workflow, at, 0)
    last_out_of_reach = workflow.step_named.get(barrier)
    return Frame(workflow, at, at if last_out_of_reach is None else last_out_of_reach.index + 1)
