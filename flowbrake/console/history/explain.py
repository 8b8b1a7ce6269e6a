"""Why a workflow did or didn't run on a record."""

from typing import Final

import orjson

from flowbrake.console.history.holds import ALARMS
from flowbrake.console.history.log import LogFilter
from flowbrake.console.history.workspace import WorkflowState, Workspace
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.guards.paused import Pause
from flowbrake.processors.language import REASONS
from flowbrake.processors.model.port import Json

MAX_ENTRIES: Final = 200
PASSED_ON: Final = ("execution", "version", "event", "initiated_by", "status", "reason", "detail", "setting", "until")


def explain(workspace: Workspace, workflow: str, subject: str) -> Json:
    """`summary` is the answer in a sentence. `starts` has each execution as it now stands, the latest start first.

    `known` is false if neither the workspace nor its log has such a workflow.
    """
    state = workspace.workflow(workflow)
    entries = workspace.latest_log(LogFilter(workflow=workflow, subject=subject), limit=MAX_ENTRIES).items
    by_execution: dict[str, Json] = {}
    for item in reversed(entries):
        event = item.event
        data = event["data"]
        start = by_execution.setdefault(data["execution"], {"started": event["time"], "steps": []})
        start.update({key: data.get(key) for key in PASSED_ON}, time=event["time"])
        start["steps"] += data.get("steps") or []
    starts = list(reversed(by_execution.values()))
    return {
        "workflow": workflow,
        "subject": subject,
        "known": state is not None or bool(starts),
        "summary": _summarise(starts[0], subject) if starts else _why_no_start(state, workflow, subject),
        "starts": starts,
        "truncated": len(entries) == MAX_ENTRIES,
        "triggers": [describe_trigger(each) for each in state.definition.get("triggers") or []] if state else [],
        "notes": _notes(workspace, state, bool(starts)),
    }


def describe_trigger(trigger: Json) -> str:
    text = str(trigger.get("event"))
    if where := trigger.get("where"):
        text += f" where {describe_condition(where)}"
    return text


def describe_condition(condition: Json) -> str:
    """A condition in words: `field is "stage" and amount ≥ 1000`."""
    clauses = []
    for key, value in condition.items():
        if key in ("any", "all") and isinstance(value, list):
            clauses.append("(" + (" or " if key == "any" else " and ").join(map(describe_condition, value)) + ")")
        elif key == "not" and isinstance(value, dict | list):
            clauses.append(f"not {describe_condition({'all': value if isinstance(value, list) else [value]})}")
        elif isinstance(value, dict) and value and value.keys() <= {*OPERATORS, "ignore_case"}:
            case = " in any case" if value.get("ignore_case") else ""
            clauses += [_compare(key, name, it) + case for name, it in value.items() if name != "ignore_case"]
        else:
            clauses.append(_compare(key, "eq", value))
    return " and ".join(clauses)


OPERATORS: Final = {
    "eq": "is",
    "ne": "is not",
    "gt": ">",
    "gte": "≥",
    "lt": "<",
    "lte": "≤",
    "in": "is one of",
    "contains": "contains",
    "starts_with": "starts with",
    "exists": "exists",
    "matches": "matches",
    "same_as": "is the same as",
}


def _compare(path: str, operator: str, operand: object) -> str:
    if operator == "exists":
        return f"{path} exists" if operand else f"{path} is missing"
    return f"{path} {OPERATORS[operator]} {operand if operator == 'same_as' else orjson.dumps(operand).decode()}"


VERDICTS: Final = {
    "completed": "ran to its end",
    "waiting": "is waiting",
    "held": "is held",
    "paused_by_failure": "is paused by a failure",
    "failed": "failed",
    "canceled": "was canceled",
    "skipped": "was skipped",
}


def _summarise(start: Json, subject: str) -> str:
    sentence = f"The latest start on {subject} {VERDICTS.get(start['status'], start['status'])}"
    if start["reason"]:
        sentence += f" ({start['reason']})"
    if start["detail"]:
        sentence += f": {start['detail'].rstrip('.')}"
    skipped = [step for step in start["steps"] if step["status"] == SKIPPED]
    if skipped:
        step = skipped[-1]
        sentence += f". Its step `{step['id']}` was skipped ({step['reason']}): {step['detail'].rstrip('.')}"
    if len(skipped) > 1:
        sentence += f". {len(skipped):,} steps were skipped in all"
    return sentence + "."


def _why_no_start(state: WorkflowState | None, workflow: str, subject: str) -> str:
    if state is None:
        return f"This workspace has no workflow {workflow}."
    if not state.published:
        return f"{workflow} is a draft, so nothing starts it."
    if not state.definition.get("triggers"):
        return f"{workflow} has no triggers, and no command or step started it on {subject}."
    return f"No event on {subject} matched a trigger of {workflow}, as far back as the log is kept."


def _notes(workspace: Workspace, state: WorkflowState | None, has_starts: bool) -> list[str]:
    """What would stand in the way of a start now."""
    notes = []
    if has_starts and state is None:
        notes.append("The workflow has since been deleted.")
    if has_starts and state and not state.published:
        notes.append("The workflow is now a draft, so nothing starts it.")
    if state and state.pause:
        reason = REASONS.get(state.pause["reason"])
        cause = reason.cause if isinstance(reason, Pause) else "is paused"
        notes.append(f"The workflow {cause}. Its starts are held until it is resumed.")
    if state:
        notes += _alarms(workspace, state.id)
    if workspace.breaker().state == "open":
        notes.append("The breaker is open. Every start in the workspace is held until it is reset.")
    return notes


def _alarms(workspace: Workspace, workflow: str) -> list[str]:
    return [
        f"{REASONS[each.reason].words} ({each.reason}): {each.executions:,} held in this workflow. "
        f"`{REASONS[each.reason].remedy}` lets such work go."
        for each in workspace.standing()
        if each.workflow == workflow and each.reason in ALARMS
    ]
