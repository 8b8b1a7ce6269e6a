"""The guards that refuse a start for what caused it: the event's content, or its lineage."""

from flowbrake.processors import keys
from flowbrake.processors.execution import Execution
from flowbrake.processors.model.limits import CASCADE_MEMORY
from flowbrake.processors.model.lineage import code_of, loop_from
from flowbrake.processors.model.values import MISSING, quote, same
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspace import Workspace


def no_change(ws: Workspace, start: Execution) -> Verdict | None:
    if start.event.type != "field.changed" or not start.workflow.settings.no_change:
        return None
    data = start.event.data
    old = data.get("old", MISSING)
    if old is MISSING or not same(old, data.get("new", MISSING)):
        return None
    detail = f"the field {quote(data.get('field'))} was {quote(old)} before, and still is"
    return Verdict("skipped", "no_change", detail, "no_change: on")


def own_message(ws: Workspace, start: Execution) -> Verdict | None:
    if not start.event.is_own_message():
        return None
    return Verdict("skipped", "own_message", f"the message was sent by {start.event.source}, not by the customer")


def auto_reply(ws: Workspace, start: Execution) -> Verdict | None:
    if not start.event.is_auto_reply() or start.names_auto_reply or not start.workflow.settings.auto_reply:
        return None
    detail = "the event is marked as an automatic reply, and the trigger's `where` doesn't ask for those"
    return Verdict("skipped", "auto_reply", detail, "auto_reply: on")


def conditions(ws: Workspace, start: Execution) -> Verdict | None:
    condition = start.workflow.conditions
    if condition is None or condition.holds(start.event, None):
        return None
    return Verdict("skipped", "conditions", condition.why_not(start.event))


def self_trigger(ws: Workspace, start: Execution) -> Verdict | None:
    workflow, lineage = start.workflow, start.lineage
    is_own = start.event.source == workflow.tag or (lineage is not None and lineage.ends_in(workflow.code))
    if not is_own or not workflow.settings.self_trigger:
        return None
    return Verdict("skipped", "self_trigger", f"a step of `{workflow.id}` itself caused this", "self_trigger: on")


def cycle(ws: Workspace, start: Execution) -> Verdict | None:
    workflow, subject = start.workflow, start.event.subject
    if not start.path or not workflow.settings.cycle:
        return None
    loop = loop_from(start.path, workflow.code + code_of(subject))
    if not loop:
        return None
    names = " → ".join([*(ws.names.get(code, "(deleted)") for code in loop), workflow.id])
    return Verdict("skipped", "cycle", f"this would close a loop on {subject}: {names}", "cycle: on")


def depth(ws: Workspace, start: Execution) -> Verdict | None:
    limit = start.workflow.settings.max_depth
    if limit is None or start.depth <= limit:
        return None
    detail = f"it would be number {start.depth} in a chain of workflows that start each other; the limit is {limit}"
    return Verdict("skipped", "depth", detail, f"max_depth: {limit}")


def cascade_budget(ws: Workspace, start: Execution) -> Verdict | None:
    """Counts the starts that it lets by, whatever a later guard says of them."""
    if start.depth < 2:
        return None
    key = keys.CASCADE + ws.scope + start.cascade
    row = ws.state.get(key) or {}
    passed = row["passed"] if ws.now < row.get("x", 0) else 0
    limit = start.workflow.settings.cascade_budget
    if limit is not None and passed >= limit:
        detail = f"one outside event has already led to {passed:,} further starts"
        return Verdict("skipped", "cascade_budget", detail, f"cascade_budget: {limit}", row["x"] if passed else None)
    row["passed"] = passed + 1
    ws.expiry.keep(key, row, ws.now + CASCADE_MEMORY)
    return None
