"""Works out the time of a running wait again: when a field that it follows changes, and on publishing with `retime`."""

from typing import Final

from flowbrake.processors.definitions.step import Step
from flowbrake.processors.executions import execution, holding, lifecycle, outputs
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import BAD_TIME
from flowbrake.processors.executions.states import ACTIVE, WAITING
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.steps import wait
from flowbrake.processors.steps.kit import waiting
from flowbrake.processors.steps.kit.run import Run
from flowbrake.processors.tables import keys
from flowbrake.processors.workspaces import deadlines, timers
from flowbrake.processors.workspaces.workspace import Deployed, Workspace

MAX_FORMER_LENGTHS: Final = 10


def _fixed_length(step: Step) -> int | None:
    if step.length is not None or not step.kind.waits or step.kind.attempts:
        return step.length
    timeout: int | None = getattr(step.model, "timeout", None)
    return timeout


def note_former_lengths(ws: Workspace, old: Deployed, new: Deployed) -> None:
    """A plain wait stores only when it ends, so its start is known by the length that it had when its timer was set."""
    for id, step in new.step_named.items() if ws.ledger.unfinished else ():
        if (was := old.step_named.get(id)) is not None:
            former = old.former_lengths.get(id, [])
            if (length := _fixed_length(was)) != _fixed_length(step):
                former = [*former, [ws.ledger.timers, length]][-MAX_FORMER_LENGTHS:]
            if former:
                new.former_lengths[id] = former


def _began(ws: Workspace, ex: Execution, workflow: Deployed, step: Step) -> int:
    """Now, for a wait until some time, which keeps no start."""
    since = ex.wait_began
    if since is None:
        serial = keys.last_number(ex.timer)
        lengths = [length for last, length in workflow.former_lengths.get(step.id, []) if serial <= (last or 0)]
        if (length := lengths[0] if lengths else _fixed_length(step)) is None:
            return ws.now
        since = timers.due_of(ex.timer) - length
    return min(ws.now, deadlines.despite_set_backs(ws, since, ex.set_backs_before_wait))


def work_out_again(ws: Workspace, ex: Execution, edited: str | None) -> None:
    """Where it waits at a step of the `edited` workflow or, with None, follows a field."""
    if ex.status != WAITING or not ex.passed:
        return
    place = ex.places()[-1]
    workflow = ws.workflows[place.workflow]
    step = workflow.step_named[place.step]
    if not (wait.followed_fields(ws, step) if edited is None else workflow.id == edited):
        return
    since = _began(ws, ex, workflow, step)
    if isinstance(step.model, wait.Wait):
        try:
            due = wait.due_of(Run(ws, ex), step, since)
        except ValueError:  # it may yet be set again
            return
    elif (length := _fixed_length(step)) is not None:
        due = since + length
    else:
        return
    if due == timers.due_of(ex.timer):
        return
    ex.wait_began = None
    if isinstance(step.model, wait.Wait):
        wait.note_what_moves_it(ws, ex, step, since, due)
    why = f"{ex.event.subject} changed" if edited is None else f"`{edited}` was published with `retime`"
    _move(ws, ex, step, due, why)


def is_still_over(ws: Workspace, ex: Execution) -> bool:
    """Before it goes on from a wait. If a field that this follows has moved on or lost its time, it is dealt with."""
    place = ex.places()[-1]
    step = ws.workflows[place.workflow].step_named[place.step]
    if not wait.followed_fields(ws, step):
        return True
    run = Run(ws, ex)
    try:
        due = wait.due_of(run, step, ws.now)
    except ValueError as error:
        lifecycle.activate(ws, ex)
        lifecycle.finish(ws, ex, BAD_TIME.verdict(f"step `{step.id}`: the field that it follows has changed: {error}"))
        return False
    if due <= ws.now:
        return True
    if ex.status != ACTIVE:
        holding.go_on(ws, ex)
    wait.note_what_moves_it(ws, ex, step, ws.now, due)
    return waiting.park(run, due, "waits again")


def _move(ws: Workspace, ex: Execution, step: Step, due: int, why: str) -> None:
    if (verdict := wait.too_late(ws, step, due)) is not None:
        lifecycle.finish(ws, ex, verdict)
        return
    due = max(due, ws.now)
    timers.cancel(ws, ex.timer)
    ex.timer, ex.set_backs_before_wait = waiting.WAKE.set(ws, due, ex.id), len(ws.partition.set_backs)
    ex.entries += 1
    if execution.save(ws, ex):
        detail = f"now waits until {ws.partition.moment_text(due, ws.now)}, since {why}"
        outputs.log_entry(ws, ex, Verdict(WAITING, None, detail, None, due))
    else:
        ex.entries -= 1
        lifecycle.activate(ws, ex)
        lifecycle.finish(ws, ex, lifecycle.STATE_TOO_LARGE)
