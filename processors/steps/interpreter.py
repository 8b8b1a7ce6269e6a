"""Runs an execution from its place until it waits, is held or ends."""

from typing import Final

from flowbrake.processors.executions import budget, holding, lifecycle
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import TOO_LARGE
from flowbrake.processors.executions.states import ACTIVE, COMPLETED
from flowbrake.processors.guards.order import guards_with
from flowbrake.processors.model.limits import MAX_STORED_BYTES, UNIT_BYTES
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.steps.kinds import KINDS
from flowbrake.processors.steps.kit.run import Run
from flowbrake.processors.workspaces.workspace import Workspace

RAN_TO_ITS_END: Final = Verdict(COMPLETED, None, None)
ENTRY_TOO_LARGE: Final = TOO_LARGE.verdict("it ran more steps without a wait than one log entry can list")
_GUARDS: Final = guards_with("check_progress")


def run(ws: Workspace, ex: Execution) -> None:
    if ex.status != ACTIVE:
        holding.go_on(ws, ex)
    ex.begun = True
    turn = Run(ws, ex)
    frames = turn.frames
    while True:
        frame = frames[-1]
        steps = frame.workflow.steps
        if frame.at < len(steps):
            step = steps[frame.at]
            ws.partition.spent += step.weight
            if not (_may_take_a_step(turn) and KINDS[step.do].run(turn, frame, step)):
                return
        elif len(frames) == 1:
            lifecycle.finish(ws, ex, RAN_TO_ITS_END)
            return
        else:
            frames.pop()
            caller = frames[-1]
            caller.at = caller.workflow.steps[caller.at].next


def _may_take_a_step(turn: Run) -> bool:
    for guard in _GUARDS:
        if (verdict := guard.check_progress(turn.ws, turn.ex)) is not None:
            return turn.stop_before(verdict)
    if turn.ex.logged_bytes > MAX_STORED_BYTES - UNIT_BYTES:
        lifecycle.finish(turn.ws, turn.ex, ENTRY_TOO_LARGE)
        return False
    if turn.ws.partition.spent > turn.ex.budget_ends:
        budget.fail(turn.ws, turn.ex, f"its steps {budget.TOO_MUCH_WORK}")
        return False
    return True
