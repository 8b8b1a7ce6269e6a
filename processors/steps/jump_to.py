"""A short loop: it jumps a few times between suspensions, and never to a step from before the last one."""

from typing import Final, Literal

from flowbrake.processors.definitions.models import Jumps, StepModel
from flowbrake.processors.definitions.problems import Id
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import FAILED
from flowbrake.processors.steps.kit.kind import Kind
from flowbrake.processors.steps.kit.run import Frame, Run

MAX_JUMPS: Final = 10
OUT_OF_REACH: Final = Reason("jump_target_not_found", FAILED, "A jump's target was out of reach")


class JumpTo(StepModel):
    do: Literal["jump_to"]
    step: Id
    max_jumps: Jumps = None


def most_jumps(step: Step) -> int:
    return MAX_JUMPS if step.model.max_jumps is None else min(MAX_JUMPS, int(step.model.max_jumps))


def _prepare(step: Step) -> None:
    step.jumps_to = step.model.step


def _run(run: Run, frame: Frame, step: Step) -> bool:
    ex, name, target = run.ex, frame.workflow.code + step.id, step.target or 0
    made = (ex.jumps or {}).get(name, 0)
    if made >= most_jumps(step):
        return run.go_on(step, {"reason": "jump_limit"})
    if target < frame.reach:
        detail = f"a wait has put `{step.model.step}` out of reach; a loop that lasts needs `go_to`"
        return run.fail(step, OUT_OF_REACH, detail)
    ex.jumps = {**(ex.jumps or {}), name: made + 1}
    run.log(step)
    frame.at = target
    return True


KIND: Final = Kind(model=JumpTo, prepare=_prepare, run=_run)
