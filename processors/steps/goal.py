"""Waits for an event on the record, and saves whether it came in time."""

from typing import Final, Literal

from flowbrake.processors.definitions.models import Listener, SaveAs, StepModel
from flowbrake.processors.definitions.problems import Duration
from flowbrake.processors.definitions.program import Trigger
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.executions.execution import Execution, Index
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import DAY, EVERY
from flowbrake.processors.steps.kit import waiting
from flowbrake.processors.steps.kit.kind import Hearing, Kind
from flowbrake.processors.steps.kit.run import Frame, Run
from flowbrake.processors.tables import keys
from flowbrake.processors.workspaces.workspace import Workspace

GOALS: Final = Index("G")  # by record and serial


class Goal(StepModel, Listener):
    do: Literal["goal"]
    save_as: SaveAs = None
    timeout: Duration = 7 * DAY


def _prefix(ws: Workspace, subject: str) -> str:
    return GOALS.key(ws.scope, keys.part(subject))


def _prepare(step: Step) -> None:
    step.awaits = step.model.event


def _run(run: Run, frame: Frame, step: Step) -> bool:
    prefix = _prefix(run.ws, run.ex.event.subject)
    return waiting.listen(run, step, GOALS, prefix, waiting.deadlines_count_from(run), f"waits for {step.awaits}")


def _find(ws: Workspace, event: Event, matched: list[Trigger]) -> list[str]:
    return GOALS.scan(ws, _prefix(ws, event.subject), EVERY)


def _accepts(event: Event, ex: Execution, step: Step) -> bool:
    return step.awaits == event.type and (step.condition is None or step.condition.holds(event, ex.answers))


KIND: Final = Kind(
    model=Goal,
    condition="where",
    waits=True,
    prepare=_prepare,
    run=_run,
    hearing=Hearing(index=GOALS, find=_find, accepts=_accepts),
    conclude=lambda ex, step, event: waiting.save(ex, step, event is not None),
)
