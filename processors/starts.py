"""Takes a start through the guards, in the order that `guards.order` gives."""

from flowbrake.processors import admission, holding, jobs, lifecycle, outputs, releases
from flowbrake.processors.definitions.settings import PingPong
from flowbrake.processors.execution import SERIAL_WIDTH, Execution
from flowbrake.processors.guards import debounce, order, ping_pong, windows
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.lineage import CODE_WIDTH, Lineage
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import digest
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspace import Deployed, Workspace


def new_start(workflow: Deployed, event: Event, cascade: str, at: int) -> Execution:
    start = Execution(workflow.code + cascade, workflow, event, cascade)
    start.at = at
    if event.low or workflow.low:
        start.low = True
    return start


def by_event(ws: Workspace, start: Execution) -> None:
    verdict = order.first_objection(order.BY_CAUSE, ws, start)
    if verdict is not None:
        lifecycle.finish(ws, start, verdict)
    elif (period := start.workflow.settings.debounce) is not None:
        debounce.defer(ws, start, period)
    else:
        _meet(ws, start, order.BY_WINDOW)


def when_settled(ws: Workspace, start: Execution) -> None:
    lifecycle.leave(ws, start)
    start.at = ws.now
    _meet(ws, start, order.BY_WINDOW)


def by_command(ws: Workspace, start: Execution) -> None:
    _meet(ws, start, order.FOR_A_COMMAND)


def by_step(ws: Workspace, child: Json) -> None:
    lineage = Lineage(*child["lineage"])
    parent = lineage.parent or ""
    family = parent[CODE_WIDTH : CODE_WIDTH + SERIAL_WIDTH]  # so that it sorts beside its parent
    workflow = ws.workflow_or_remains(child["workflow"], 0)
    start = new_start(workflow, Event(*child["event"]), family + digest(f"{parent}:{child['number']}")[:16], ws.now)
    start.descend_from(lineage)
    if workflow.id in ws.workflows:
        _meet(ws, start, order.FOR_A_STEP)
    else:
        lifecycle.finish(ws, start, Verdict("canceled", "unsafe_edit", f"`{workflow.id}` was deleted"))


def _meet(ws: Workspace, start: Execution, guards: tuple[order.Guard, ...]) -> None:
    verdict = order.first_objection(guards, ws, start)
    if verdict is not None:
        lifecycle.finish(ws, start, verdict)
        return
    windows.open_all(ws, start)
    setting = start.workflow.settings.ping_pong
    value = ping_pong.followed_value(start, setting) if setting is not None and start.followed else None
    if setting is None or value is None or _passes_ping_pong(ws, start, setting, value):
        admission.admit(ws, start)


def _passes_ping_pong(ws: Workspace, start: Execution, setting: PingPong, value: str) -> bool:
    pair = ping_pong.pair_key(start, setting, value)
    action, was_holding = ping_pong.meet(ws, pair, start, setting)
    if action == "release" and was_holding:
        release_pair(ws, pair)
    if not action.startswith("hold"):
        return True
    holding.hold(ws, start, ping_pong.while_held(ws, pair, setting, value), pair)
    if start.status == "held":
        ping_pong.took(ws, pair, start)
    if action == "hold_and_notify":
        workflow = start.workflow.id
        detail = f"`{workflow}` and {value} are answering each other in a loop. The workflow's replies to it are held."
        action_to_take = outputs.command("workflow.resume", workflow=workflow, held="discard")
        outputs.notify(ws, "ping_pong", "warning", detail, {"workflow": workflow, setting.by: value}, action_to_take)
    return False


def release_pair(ws: Workspace, pair: str) -> None:
    jobs.begin(ws, releases.job(ws, "release", [holding.pair_queue(ws, pair)]), releases.work)
