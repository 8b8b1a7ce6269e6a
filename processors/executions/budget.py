"""What an execution may spend without a wait. Its neighbours on the partition stand still for that long."""

from typing import Any, Final

from flowbrake.processors.definitions.conditions import Condition
from flowbrake.processors.definitions.templates import Filtered
from flowbrake.processors.executions import lifecycle
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.notices import Notice
from flowbrake.processors.executions.outputs import command
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import FAILED
from flowbrake.processors.model.limits import INPUT_BYTES, INPUT_UNITS, MIB, TURN_BYTES, TURN_UNITS
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.model.work import TICKS_IN_A_UNIT, Meter, OverBudget
from flowbrake.processors.workspaces.surroundings import Surroundings
from flowbrake.processors.workspaces.workspace import Workspace

REASON: Final = Reason("over_budget", FAILED, "It needed more work or output than one event is allowed")
NOTICE: Final = Notice("over_budget", "warning", "A workflow went over its budget", "a workflow went over its budget")

TOO_MUCH_WORK: Final = f"would take more than {TURN_UNITS:,} units of work: use fewer clauses or steps, or less data"
TOO_MANY_BYTES: Final = f"would take it past {TURN_BYTES // MIB} MiB without a wait: copy less of the event into steps"
_INPUT_IS_SPENT: Final = (
    f"the workflows before it have used all that one event may: {INPUT_UNITS:,} units of work, "
    f"or {INPUT_BYTES // MIB} MiB sent and stored"
)


def open_for(ws: Workspace, ex: Execution) -> None:
    if not ex.budget_ends:
        ex.budget_ends = ws.partition.spent + TURN_UNITS


def meter_for(ws: Workspace, ex: Execution) -> Meter:
    """Its `units` are the caller's to add to what is spent."""
    open_for(ws, ex)
    return Meter(ex.budget_ends - ws.partition.spent)


def holds(ws: Workspace, ex: Execution, condition: Condition) -> bool | None:
    """None where the execution can't afford to find out."""
    meter = meter_for(ws, ex)
    try:
        found: bool | None = condition.holds(ex.event, Surroundings(ws, ex.answers), meter)
    except OverBudget:
        found = None
    ws.partition.spent += meter.units
    return found


def fill(ws: Workspace, ex: Execution, template: Filtered) -> Any:
    """None where it would be too large, or where the execution can't afford it, which leaves it `is_spent`."""
    meter = meter_for(ws, ex)
    try:
        return template.fill_within(ex.event, Surroundings(ws, ex.answers), meter)
    except OverBudget:
        meter.ticks = max(meter.ticks, meter.limit + TICKS_IN_A_UNIT)
        return None
    finally:
        ws.partition.spent += meter.units


def is_spent(ws: Workspace, ex: Execution) -> bool:
    return ws.partition.spent > ex.budget_ends > 0


def exceeded(ws: Workspace, ex: Execution, detail: str) -> Verdict:
    """Tells the admin."""
    tell(ws, ex.workflow.id, f"`{ex.workflow.id}` failed on {ex.event.subject}: {detail}.")
    return REASON.verdict(detail)


def fail(ws: Workspace, ex: Execution, detail: str) -> None:
    """Wherever it stands."""
    lifecycle.activate(ws, ex)
    lifecycle.finish(ws, ex, exceeded(ws, ex, detail))


def tell(ws: Workspace, workflow: str, story: str) -> None:
    if NOTICE.is_news(ws, workflow):
        NOTICE.send(ws, story, {"workflow": workflow}, command("workflow.pause", workflow=workflow))


def input_exceeded(ws: Workspace, ex: Execution) -> Verdict:
    """Tells the admin once, however many workflows fail for it."""
    if NOTICE.is_news(ws):
        story = f"`{ex.workflow.id}` and any after it failed on the event {ex.event.id}: {_INPUT_IS_SPENT}."
        NOTICE.send(ws, story, {"workflow": ex.workflow.id}, None)
    return REASON.verdict(_INPUT_IS_SPENT)
