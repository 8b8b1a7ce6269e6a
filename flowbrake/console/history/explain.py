"""Why a workflow did or didn't run on a record. It says what the history shows, and no more."""

from itertools import pairwise
from typing import Final

from flowbrake.console.history.absence import why_no_start
from flowbrake.console.history.describing import describe_trigger
from flowbrake.console.history.holds import ALARMS
from flowbrake.console.history.lifetime import Lifetime
from flowbrake.console.history.log import LogFilter
from flowbrake.console.history.misses import at, find_misses
from flowbrake.console.history.starts import Starts
from flowbrake.console.history.traces import MAX_SEARCHED
from flowbrake.console.history.workspace import WorkflowState, Workspace
from flowbrake.processors.executions.results import NO_RESULT, STEP_FAILED
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.guards.paused import Pause
from flowbrake.processors.language import REASONS
from flowbrake.processors.model.port import Json


def explain(workspace: Workspace, workflow: str, subject: str) -> Json:
    """`summary` is the answer in a few sentences. `starts` has each execution as it now stands, the latest start first.

    `known` is false if neither the workspace nor its log has such a workflow.
    """
    state = workspace.workflow(workflow)
    life, starts = Lifetime(workspace, workflow, state), Starts(workspace, workflow, subject)
    misses = find_misses(workspace, workflow, subject, life, starts)
    miss = next((each.detail for each in misses if each.would_matter and each.cursor > starts.latest_cursor), None)
    gaps = _gaps(workspace, starts) if life.phases else []
    if starts.all:
        summary = _summarise(starts.all[0], workflow, subject) + (f" {miss}" if miss else "")
    else:
        summary = why_no_start(life, workflow, subject, miss, has_gaps=bool(gaps))
    return {
        "workflow": workflow,
        "subject": subject,
        "known": bool(life.phases or starts.all),
        "summary": summary,
        "starts": starts.all,
        "truncated": starts.truncated,
        "misses": [{"time": each.time, "execution": each.execution, "detail": each.detail} for each in misses],
        "triggers": [describe_trigger(each) for each in state.definition.get("triggers") or []] if state else [],
        "notes": _since(state, starts.all[0] if starts.all else None) + _notes(workspace, state) + gaps,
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


def _summarise(start: Json, workflow: str, subject: str) -> str:
    sentence = f"The latest start on {subject}"
    if caller := start["handed_off_by"]:
        has_run = any(step.get("workflow") == workflow for step in start["steps"])
        what = f"{workflow} ran on {subject} as part of" if has_run else f"{workflow} was called on {subject} by"
        sentence = f"{what} {caller}, by a hand-off. That execution"
    if start["shadow"]:
        sentence += " was in shadow, so it sent nothing. It"
    sentence += f" {VERDICTS.get(start['status'], start['status'])}"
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


def _gaps(workspace: Workspace, starts: Starts) -> list[str]:
    """Why a start that the log doesn't show may have happened all the same."""
    gaps = []
    if not starts.saw_all_calls:
        gaps.append(f"Hand-offs were looked for in this record's latest {MAX_SEARCHED:,} entries only.")
    if not starts.all and (erasures := workspace.latest_log(LogFilter(type="record.erased"), limit=1).items):
        last = at(erasures[0].event["time"])
        gaps.append(f"Records or parties have been erased here, last at {last}. The log keeps none of their starts.")
    return gaps


def _since(state: WorkflowState | None, latest: Json | None) -> list[str]:
    """What has become of the workflow since its latest start."""
    if latest is None:
        return []
    if state is None:
        return ["The workflow has since been deleted."]
    if state.status == "draft":
        return ["The workflow is now a draft, so nothing starts it."]
    if latest["version"] not in (None, state.version):
        return [f"That was version {latest['version']}. The workflow is now at version {state.version}."]
    return []


def _notes(workspace: Workspace, state: WorkflowState | None) -> list[str]:
    """What would stand in the way of a start now."""
    notes = []
    if state and state.status == "shadow":
        notes.append("The workflow is in shadow: it logs what it would do, and sends nothing.")
    elif workspace.is_in_shadow():
        notes.append("The whole workspace is in shadow: it logs what it would do, and sends nothing.")
    if stop := workspace.stop():
        who = "The operator" if stop.by_operator else stop.initiated_by or "Someone"
        notes.append(f"{who} paused the whole workspace at {at(stop.since)}. Every start is held until it is resumed.")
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
