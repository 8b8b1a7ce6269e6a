"""Why a workflow did or didn't run on a record."""

from itertools import pairwise
from typing import Final

from flowbrake.console.history.describing import describe_trigger
from flowbrake.console.history.failures import with_failures
from flowbrake.console.history.holds import ALARMS
from flowbrake.console.history.log import LogFilter
from flowbrake.console.history.workspace import WorkflowState, Workspace
from flowbrake.processors.executions.results import NO_RESULT, STEP_FAILED
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.guards.paused import Pause
from flowbrake.processors.language import REASONS
from flowbrake.processors.model.port import Json
from flowbrake.processors.pipeline import timetable

MAX_ENTRIES: Final = 200
PASSED_ON: Final = ("execution", "version", "event", "initiated_by", "status", "reason", "detail", "setting", "until")


def explain(workspace: Workspace, workflow: str, subject: str) -> Json:
    """`summary` is the answer in a sentence. `starts` has each execution as it now stands, the latest start first.

    `known` is false if neither the workspace nor its log has such a workflow.
    """
    state = workspace.workflow(workflow)
    wanted = LogFilter(workflow=workflow, subject=subject, executions_only=True)
    entries = workspace.latest_log(wanted, limit=MAX_ENTRIES).items
    by_execution: dict[str, Json] = {}
    for event in with_failures(workspace, [item.event for item in reversed(entries)]):
        data = event["data"]
        start = by_execution.setdefault(data["execution"], {"started": event["time"], "steps": []})
        start.update({key: data.get(key) for key in PASSED_ON}, time=event["time"], failures=data["failures"])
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
    if start["failures"] and start["reason"] not in (STEP_FAILED.name, NO_RESULT.name):
        sentence += _last_failure(start)
    return sentence + "."


def _last_failure(start: Json) -> str:
    """An attempt that a later one made good is no news."""
    made_good = _made_good(start["steps"])
    failures = [each for each in start["failures"] if (each["step"], each["attempt"]) not in made_good]
    if not failures:
        return ""
    last = failures[-1]
    which = "One of its steps" if last["step"] is None else f"Its step `{last['step']}`"
    return f". {which} failed ({last['reason']}): {last['error'].rstrip('.')}"


def _made_good(steps: list[Json]) -> set[tuple[str, int]]:
    """(step, attempt) for each attempt of a `try` that succeeded in the end."""
    return {
        (sent["id"], attempt)
        for sent, tried in pairwise(steps)
        if tried["do"] == "try" and tried["status"] == "ok"
        for attempt in range(1, tried["attempt"])
    }


def _why_no_start(state: WorkflowState | None, workflow: str, subject: str) -> str:
    if state is None:
        return f"This workspace has no workflow {workflow}."
    if state.status == "draft":
        return f"{workflow} is a draft, so nothing starts it."
    if not state.definition.get("triggers"):
        return f"{workflow} has no triggers, and no command or step started it on {subject}."
    triggers, scheduled_on = state.definition["triggers"], timetable.subject_of(workflow)
    if all("schedule" in each for each in triggers):
        if subject == scheduled_on:
            return f"No time in the schedule of {workflow} has come, as far back as the log is kept."
        return f"{workflow} runs by a schedule, on no record. Its starts are under {scheduled_on}."
    if any("when" in each for each in triggers):
        return (
            f"No trigger of {workflow} has fired on {subject}, as far back as the log is kept. "
            "A `when` fires once an event has made its condition true, and that has lasted long enough."
        )
    return f"No event on {subject} matched a trigger of {workflow}, as far back as the log is kept."


def _notes(workspace: Workspace, state: WorkflowState | None, has_starts: bool) -> list[str]:
    """What would stand in the way of a start now."""
    notes = []
    if has_starts and state is None:
        notes.append("The workflow has since been deleted.")
    if has_starts and state and state.status == "draft":
        notes.append("The workflow is now a draft, so nothing starts it.")
    if workspace.stop():
        notes.append("The whole workspace is stopped. Every start is held until it is resumed.")
    if state and state.pause:
        reason = REASONS.get(state.pause["reason"])
        cause = reason.cause if isinstance(reason, Pause) else "is paused"
        notes.append(f"The workflow {cause}. Its starts are held until it is resumed.")
    if state:
        notes += _alarms(workspace, state.id)
        objections = state.objections(workspace.policy_in_force())[:10]
        notes += [f"It would be refused if it were published now: {each}" for each in objections]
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
