"""Waits for an event on the record, and saves whether it came in time.

An event reads each of the first few executions that wait on its record. Any more are filed in crowds, one for each
step, and a crowd that the event doesn't wake is never read.
"""

from typing import Final, Literal

from xxhash import xxh32_intdigest

from flowbrake.processors.definitions.models import Listener, SaveAs, StepModel
from flowbrake.processors.definitions.paths import Context
from flowbrake.processors.definitions.problems import Duration
from flowbrake.processors.definitions.program import Trigger
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.executions.execution import Index
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import DAY, TURN_UNITS
from flowbrake.processors.model.lineage import CODE_WIDTH
from flowbrake.processors.model.work import Meter, OverBudget
from flowbrake.processors.steps.kit import waiting
from flowbrake.processors.steps.kit.kind import Hearing, Kind
from flowbrake.processors.steps.kit.run import Frame, Run
from flowbrake.processors.tables import keys
from flowbrake.processors.workspaces.surroundings import Surroundings
from flowbrake.processors.workspaces.workspace import Workspace

GOALS: Final = Index("G")  # by record and serial
CROWDS: Final = Index("O")  # by record, workflow code, the marks of its answers, step and serial
FEW_GOALS: Final = 16


class Goal(StepModel, Listener):
    do: Literal["goal"]
    save_as: SaveAs = None
    timeout: Duration = 7 * DAY


def _prefix(ws: Workspace, subject: str) -> str:
    return GOALS.key(ws.scope, keys.part(subject))


def _crowds_prefix(ws: Workspace, subject: str) -> str:
    return CROWDS.key(ws.scope, keys.part(subject))


def _prepare(step: Step) -> None:
    step.awaits = step.model.event


def _run(run: Run, frame: Frame, step: Step) -> bool:
    ws, ex = run.ws, run.ex
    index, prefix = GOALS, _prefix(ws, ex.event.subject)
    if len(GOALS.scan(ws, prefix, FEW_GOALS)) == FEW_GOALS:
        crowd = f"{frame.workflow.code}{_marks(list(ex.answers or ())):016x}{keys.part(step.id)}"
        index, prefix = CROWDS, _crowds_prefix(ws, ex.event.subject) + crowd
    return waiting.listen(run, step, index, prefix, waiting.deadlines_count_from(run), f"waits for {step.awaits}")


def _marks(names: list[str]) -> int:
    """A set of names in 64 bits. Two sets that share no bit share no name."""
    return sum({1 << xxh32_intdigest(name.encode()) % 64 for name in names})


def _find(ws: Workspace, event: Event, intercepting: list[Trigger]) -> list[str]:
    prefixes, meter = [_prefix(ws, event.subject)], Meter(TURN_UNITS)
    start, record = "", _crowds_prefix(ws, event.subject)
    while found := CROWDS.scan(ws, record, 1, start):
        crowd = found[0][len(record) : -keys.NUMBER_WIDTH]
        if _may_wake(ws, event, crowd, meter):
            prefixes.append(record + crowd)
        start = crowd + "~"
        ws.partition.spent += 1
    ws.partition.spent += meter.units
    return prefixes


def _may_wake(ws: Workspace, event: Event, crowd: str, meter: Meter) -> bool:
    """One test tells for the whole crowd, unless the condition may read the answers that they have saved."""
    code, marks, step_id = crowd[:CODE_WIDTH], crowd[CODE_WIDTH : CODE_WIDTH + 16], crowd.partition(":")[2]
    step = ws.workflows[ws.names[code]].step_named[step_id]
    if step.awaits != event.type or step.condition is None:
        return step.awaits == event.type
    if int(marks, 16) and int(marks, 16) & _marks([lookup.root for lookup in step.condition.lookups()]):
        return True
    try:
        return step.condition.holds(event, Surroundings(ws, None), meter)
    except OverBudget:
        return True


def _accepts(event: Event, context: Context, step: Step, meter: Meter) -> bool:
    return step.awaits == event.type and (step.condition is None or step.condition.holds(event, context, meter))


KIND: Final = Kind(
    model=Goal,
    condition="where",
    waits=True,
    prepare=_prepare,
    run=_run,
    hearing=Hearing(find=_find, accepts=_accepts),
    conclude=lambda ex, step, event: waiting.save(ex, step, event is not None),
)
