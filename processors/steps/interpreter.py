"""Runs an execution from its place until it waits, is held or ends."""

from collections.abc import Callable
from typing import Final

from flowbrake.processors import holding, lifecycle
from flowbrake.processors.definitions.program import CAP_KINDS, Step
from flowbrake.processors.execution import Execution
from flowbrake.processors.model.limits import MAX_STORED_BYTES, UNIT_BYTES
from flowbrake.processors.model.verdict import COMPLETED, Verdict
from flowbrake.processors.steps import actions, calls, flow, waits
from flowbrake.processors.steps.run import Frame, Run
from flowbrake.processors.workspace import Workspace

Handler = Callable[[Run, Frame, Step], bool]
"""Runs one step and moves the frame on; or parks or finishes the execution, and returns False."""

HANDLERS: Final[dict[str, Handler]] = {
    **dict.fromkeys(CAP_KINDS, actions.act),
    "branch": flow.branch,
    "jump_to": flow.jump_to,
    "go_to": flow.go_to,
    "stop": flow.stop,
    "wait": waits.wait,
    "ask_question": waits.ask_question,
    "goal": waits.goal,
    "trigger_workflow": calls.trigger_workflow,
    "start_workflow": calls.start_workflow,
}
ENTRY_TOO_LARGE: Final = Verdict("failed", "too_large", "it ran more steps without a wait than one log entry can list")


def run(ws: Workspace, ex: Execution) -> None:
    if ex.status:
        lifecycle.leave(ws, ex)
        ex.idle_since = None
    ex.begun = True
    turn = Run(ws, ex)
    frames, budget = turn.frames, ws.settings.max_steps
    while True:
        frame = frames[-1]
        steps = frame.workflow.steps
        if frame.at == len(steps):
            if len(frames) == 1:
                lifecycle.finish(ws, ex, COMPLETED)
                return
            frames.pop()
            caller = frames[-1]
            caller.at = caller.workflow.steps[caller.at].next
        elif budget is not None and ex.steps_run >= budget:
            turn.freeze(passed=False)
            detail = f"it has run {budget:,} steps, and goes on when it is restarted"
            holding.pause_by_failure(
                ws, ex, Verdict("paused_by_failure", "step_budget", detail, f"max_steps: {budget}")
            )
            return
        elif ex.logged_bytes > MAX_STORED_BYTES - UNIT_BYTES:
            lifecycle.finish(ws, ex, ENTRY_TOO_LARGE)
            return
        elif not HANDLERS[steps[frame.at].do](turn, frame, steps[frame.at]):
            return
