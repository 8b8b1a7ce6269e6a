"""The last gate before running: a paused workflow, then the breaker, then pacing. What it stops is held, not lost."""

from flowbrake.processors import execution, holding, keys, lifecycle
from flowbrake.processors.execution import Execution
from flowbrake.processors.guards import breaker, caps
from flowbrake.processors.steps import interpreter
from flowbrake.processors.workspace import Workspace


def admit(ws: Workspace, ex: Execution, *, first_in_line: bool = False) -> None:
    """For a start, and for one that wakes, is released or is restarted. Only beginning is counted or paced."""
    setting = ws.settings.breaker
    if ex.workflow.paused:
        holding.hold(ws, ex, caps.while_paused(ex.workflow))
    elif ws.ledger.breaker == "open":
        holding.hold(ws, ex, breaker.while_open(ws))
    elif ex.begun:
        interpreter.run(ws, ex)
    elif ex.low or ex.ticket:
        _pace(ws, ex, first_in_line)
    elif setting is None or breaker.take_live(ws, setting, ex.workflow):
        interpreter.run(ws, ex)
    else:
        holding.hold(ws, ex, breaker.while_open(ws))


def _pace(ws: Workspace, start: Execution, first_in_line: bool) -> None:
    if first_in_line or (not ws.ledger.paced and breaker.paced_room_at(ws) <= ws.now):
        breaker.take_paced(ws)
        start.began_paced = True
        interpreter.run(ws, start)
    else:
        holding.hold(ws, start, breaker.while_paced(ws))
        breaker.schedule_pacing(ws)


def let_paced_go(ws: Workspace) -> None:
    """Runs paced starts in order while there is room, for one slice."""
    ledger, queue = ws.ledger, holding.workspace_queue(ws, "paced")
    ws.rescheduled = True
    ledger.pacing = True
    while ledger.paced and ledger.breaker != "open" and breaker.paced_room_at(ws) <= ws.now:
        if not ws.partition.may_go_on:
            return
        [key] = ws.state.scan(queue, 1, keys.number(ledger.paced_cursor))
        ledger.paced_cursor = holding.ticket_of(key)
        if (start := execution.load_indexed(ws, key)) is not None:
            admit(ws, start, first_in_line=True)
    ledger.pacing = False
    breaker.schedule_pacing(ws)


def wake(ws: Workspace, ex: Execution) -> None:
    lifecycle.leave(ws, ex)
    admit(ws, ex)


def restart(ws: Workspace, ex: Execution) -> None:
    """Clears the counts that paused it."""
    if ex.reason == "step_budget":
        ex.steps_run = 0
    else:
        ex.lap_times = None
    ex.idle_since = None
    wake(ws, ex)
