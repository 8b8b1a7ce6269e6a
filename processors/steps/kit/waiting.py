"""The ways in which a step parks its execution. The engine never sleeps: each wait is a stored timer."""

from typing import Any, Final

from flowbrake.processors.definitions.paths import save_answer
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.executions import lifecycle
from flowbrake.processors.executions.execution import Execution, Index
from flowbrake.processors.executions.states import WAITING
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.steps.kit.run import Run
from flowbrake.processors.tables import keys
from flowbrake.processors.workspaces.timers import Timer

WAKE: Final = Timer[str]("wake")  # about an execution


def deadlines_count_from(run: Run) -> int:
    """When the execution would have got here, had it not been held."""
    return run.ws.now - run.ex.behind


def suspend(run: Run) -> None:
    """Clears what inline waits and jumps have counted, and puts the steps so far out of a jump's reach."""
    run.ex.inline_wait, run.ex.jumps = 0, None
    for frame in run.frames:
        frame.reach = frame.at + 1


def wait_until(run: Run, step: Step, due: int, doing: str = "waits") -> bool:
    """Logs the step, and parks the execution behind it."""
    run.log(step)
    run.save_place(passed=True)
    return park(run, due, doing)


def park(run: Run, due: int, doing: str) -> bool:
    """At the place that was saved."""
    ws, ex = run.ws, run.ex
    ex.behind, ex.excused, ex.was_released = min(ex.behind, max(0, ws.now - due)), None, False
    due = max(due, ws.now)
    ex.timer, ex.set_backs_before_wait = WAKE.set(ws, due, ex.id), len(ws.partition.set_backs)
    lifecycle.park(ws, ex, Verdict(WAITING, None, f"{doing} until {ws.partition.moment_text(due, ws.now)}", None, due))
    return False


def listen(run: Run, step: Step, index: Index, prefix: str, since: int, doing: str) -> bool:
    """Waits for an event, or for the step's `timeout`. Under its prefix, the one that began first sorts first."""
    suspend(run)
    index.file(run.ws, prefix + keys.number(run.ws.ledger.timers), run.ex)
    return wait_until(run, step, since + step.model.timeout, doing)


def save(ex: Execution, step: Step, value: Any) -> None:
    """Under the step's `save_as`, if it has one."""
    if step.model.save_as is not None:
        ex.answers = ex.answers or {}
        save_answer(ex.answers, step.model.save_as, value)
