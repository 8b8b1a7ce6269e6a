"""What is done when a stored timer fires or a stored job gets its slice, by the name under which it is stored."""

from collections.abc import Callable
from typing import Any, Final

from flowbrake.processors.commands import wiping
from flowbrake.processors.executions import execution, holding, lifecycle, outputs
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.guards.kit import cap_learning
from flowbrake.processors.guards.kit.guard import Guard
from flowbrake.processors.guards.order import GUARDS
from flowbrake.processors.pipeline import bulk, marks, releases, selections, starts, timetable, waking, watching
from flowbrake.processors.pipeline.admission import PIPELINE
from flowbrake.processors.steps.kit import waiting
from flowbrake.processors.workspaces.workspace import Workspace

Fire = Callable[[Workspace, Any], None]


def _on_execution(act: Callable[[Workspace, Execution], None]) -> Fire:
    def fire(ws: Workspace, id: str) -> None:
        if (ex := execution.load(ws, id)) is not None:
            act(ws, ex)

    return fire


def _by_guard(guard: Guard) -> Fire:
    return lambda ws, about: guard.on_timer(ws, about, PIPELINE)


ON_TIMER: Final[dict[str, Fire]] = {
    waiting.WAKE.name: _on_execution(waking.by_time),
    holding.EXPIRE.name: _on_execution(holding.expire),
    lifecycle.START_CHILD.name: starts.start_child,
    marks.HAS_HELD.name: watching.fire,
    wiping.END_OF_FACT.name: outputs.end_facts,
    cap_learning.REVIEW.name: cap_learning.review,
    timetable.ITS_TIME.name: timetable.fire,
    **{guard.timer.name: _by_guard(guard) for guard in GUARDS if guard.timer is not None},
}
WORKERS: Final[dict[str, Callable[[Workspace, Any], bool]]] = {
    **dict.fromkeys(releases.JOBS, lambda ws, job: releases.work(ws, job, PIPELINE)),
    **dict.fromkeys(selections.JOBS, selections.work),
    "bulk_start": bulk.work,
}
