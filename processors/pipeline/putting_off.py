"""Keeps a wait from ending early because the clock was set back while it lasted.

It ends at the time that it was given or, if it began at a time that had yet to come, its length after the setting back.
That is never before its timer, so the timer stays as it is and is set again when it fires.
"""

from contextlib import suppress

from flowbrake.processors.definitions.step import Step
from flowbrake.processors.executions import execution
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.steps import wait
from flowbrake.processors.steps.kit import waiting
from flowbrake.processors.steps.kit.run import Run
from flowbrake.processors.workspaces import deadlines
from flowbrake.processors.workspaces.workspace import Workspace


def put_off(ws: Workspace, ex: Execution, step: Step) -> bool:
    """Its timer has fired. True if it waits on."""
    partition = ws.partition
    if ex.set_backs_before_wait == len(partition.set_backs):
        return False
    due = _due(ws, ex, step)
    if due <= ws.now:
        return False
    ex.timer, ex.set_backs_before_wait = waiting.WAKE.set(ws, due, ex.id), len(partition.set_backs)
    return execution.save(ws, ex)


def _due(ws: Workspace, ex: Execution, step: Step) -> int:
    due, set_back = ws.now, ws.partition.set_back
    if ex.wait_began is not None and isinstance(step.model, wait.Wait):
        ex.wait_began = deadlines.despite_set_backs(ws, ex.wait_began, ex.set_backs_before_wait)
        with suppress(ValueError):
            return wait.due_of(Run(ws, ex), step, ex.wait_began)
    if (daily := wait.next_time_of_day(step, due - set_back - 1)) is not None:
        return daily + set_back
    length: int | None = step.length if step.length is not None else getattr(step.model, "timeout", None)
    for clock, moved in ws.partition.set_backs[ex.set_backs_before_wait :]:
        due = due + moved if length is None else min(due + moved, clock + length)
    return due
