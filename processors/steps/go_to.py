"""A lasting loop: it reaches any step, but must wait on every way round, and is paused if it goes too fast."""

from typing import Final, Literal

from flowbrake.processors.definitions.models import Jumps, StepModel
from flowbrake.processors.definitions.problems import Id
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import Runaway
from flowbrake.processors.model.limits import HOUR
from flowbrake.processors.steps.kit.kind import Kind
from flowbrake.processors.steps.kit.run import Frame, Run

MAX_LAPS_AN_HOUR: Final = 20


def _clear(ex: Execution) -> None:
    ex.lap_times = None


TOO_FAST: Final = Runaway("go_to_limit", "It looped too often in an hour", _clear)


class GoTo(StepModel):
    do: Literal["go_to"]
    step: Id
    max_laps: Jumps = None


def _prepare(step: Step) -> None:
    step.jumps_to, step.reaches_next = step.model.step, step.model.max_laps is not None


def _verify(go_to: Step, steps: list[Step]) -> str | None:
    seen = {len(steps)}
    ahead = [] if go_to.target is None else [go_to.target]
    while ahead:
        index = ahead.pop()
        if index not in seen and not steps[index].kind.waits:
            seen.add(index)
            ahead.extend(steps[index].successors())
    if go_to.index in seen:
        return "this loop never waits: put a `wait`, `goal` or `ask_question` on every way round"
    return None


def _run(run: Run, frame: Frame, step: Step) -> bool:
    now, ex, name, target = run.ws.now, run.ex, frame.workflow.code + step.id, step.target or 0
    made = (ex.laps or {}).get(name, 0)
    if step.model.max_laps is not None and made >= step.model.max_laps:
        return run.go_on(step, {"reason": "lap_limit"})
    recent = [time for time in (ex.lap_times or {}).get(name, ()) if now - time < HOUR]
    if len(recent) >= MAX_LAPS_AN_HOUR:
        detail = f"`{step.id}` has jumped {MAX_LAPS_AN_HOUR} times in an hour, and goes on when it is restarted"
        return run.stop_before(TOO_FAST.verdict(detail))
    ex.laps = {**(ex.laps or {}), name: made + 1}
    ex.lap_times = {**(ex.lap_times or {}), name: [*recent, now]}
    run.log(step)
    frame.at, frame.reach = target, min(frame.reach, target)
    return True


KIND: Final = Kind(model=GoTo, prepare=_prepare, verify=_verify, run=_run)
