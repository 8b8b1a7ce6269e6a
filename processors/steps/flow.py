"""Steps that choose what runs next within a workflow: a branch, the two loops, and a stop."""

from flowbrake.processors import holding, lifecycle
from flowbrake.processors.definitions.program import Step
from flowbrake.processors.model.limits import HOUR, MAX_JUMPS, MAX_LAPS_AN_HOUR
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.steps.run import Frame, Run


def branch(run: Run, frame: Frame, step: Step) -> bool:
    holds = step.condition is None or step.condition.holds(run.ex.event, run.ex.answers)
    run.log(step)
    frame.at = (step.then if holds else step.otherwise) or 0
    return True


def stop(run: Run, frame: Frame, step: Step) -> bool:
    run.log(step)
    lifecycle.finish(run.ws, run.ex, Verdict("canceled", "stopped", f"it reached the step `{step.id}`"))
    return False


def _fall_through(run: Run, frame: Frame, step: Step, reason: str) -> bool:
    run.log(step, {"reason": reason})
    frame.at = step.next
    return True


def jump_to(run: Run, frame: Frame, step: Step) -> bool:
    ex, name, target = run.ex, frame.workflow.code + step.id, step.target or 0
    made = (ex.jumps or {}).get(name, 0)
    if made >= (MAX_JUMPS if step.model.max_jumps is None else min(MAX_JUMPS, step.model.max_jumps)):
        return _fall_through(run, frame, step, "jump_limit")
    if target < frame.reach:
        detail = f"a wait has put `{step.model.step}` out of reach; a loop that lasts needs `go_to`"
        return run.fail(step, "jump_target_not_found", detail)
    ex.jumps = {**(ex.jumps or {}), name: made + 1}
    run.log(step)
    frame.at = target
    return True


def go_to(run: Run, frame: Frame, step: Step) -> bool:
    ws, ex, name, target = run.ws, run.ex, frame.workflow.code + step.id, step.target or 0
    made = (ex.laps or {}).get(name, 0)
    if step.model.max_laps is not None and made >= step.model.max_laps:
        return _fall_through(run, frame, step, "lap_limit")
    recent = [time for time in (ex.lap_times or {}).get(name, ()) if ws.now - time < HOUR]
    if len(recent) >= MAX_LAPS_AN_HOUR:
        run.freeze(passed=False)
        detail = f"`{step.id}` has jumped {MAX_LAPS_AN_HOUR} times in an hour, and goes on when it is restarted"
        holding.pause_by_failure(ws, ex, Verdict("paused_by_failure", "go_to_limit", detail))
        return False
    ex.laps = {**(ex.laps or {}), name: made + 1}
    ex.lap_times = {**(ex.lap_times or {}), name: [*recent, ws.now]}
    run.log(step)
    frame.at, frame.reach = target, min(frame.reach, target)
    return True
