"""Puts the failures that the log has of steps beside the entries which say that those steps were sent."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Final

from flowbrake.console.history.log import LogFilter
from flowbrake.console.history.rollups import RESULT_FAILED, cap_of
from flowbrake.console.history.workspace import Workspace
from flowbrake.processors.executions.results import PLAIN_MEMORY
from flowbrake.processors.model.clock import parse_time
from flowbrake.processors.model.limits import MINUTE
from flowbrake.processors.model.port import Json

MAX_FAILURES: Final = 2000
MAX_ENTRIES: Final = 200
TIME_TO_REPORT: Final = 5 * MINUTE
"""A host need not report a plain step's success, so silence for this long counts as that."""


def with_failures(workspace: Workspace, events: list[Json]) -> list[Json]:
    """Changes the executions' entries among these in place.

    Each gains its execution's `failures`, and a plain step that the host reported as failed no longer reads "ok".
    """
    entries = [event for event in events if event["type"].startswith("execution.")]
    found = failures_of(workspace, [entry["data"]["execution"] for entry in entries])
    for entry in entries:
        data = entry["data"]
        data["failures"] = []
        for failure, place in found.get(data["execution"], ()):
            data["failures"].append(failure)
            if place is not None and place[0] == entry["id"] and failure["attempt"] is None:
                step = data["steps"][place[1]]
                step.update(status="failed", reason=failure["reason"], detail=failure["error"], was_sent=True)
    return events


Place = tuple[str, int]
"""An entry's id, and an index into its `steps`."""


def failures_of(workspace: Workspace, executions: list[str]) -> dict[str, list[tuple[Json, Place | None]]]:
    """By execution, oldest first. `step` and `attempt` are None where the log no longer tells which step it was."""
    reported: defaultdict[str, list[Json]] = defaultdict(list)
    for item in reversed(workspace.failures(executions, MAX_FAILURES)):
        event = item.event
        reported[event["data"]["execution"]].append(event)
    found: dict[str, list[tuple[Json, Place | None]]] = {}
    for execution, events in reported.items():
        sent = {f"{execution}-s{seq}": each for seq, each in enumerate(_sent(workspace, execution), 1)}
        found[execution] = []
        for event in events:
            data = event["data"]
            step, place = sent.get(data["step"], ({}, None))
            failure = {"id": data["step"], "step": step.get("id"), "attempt": step.get("attempt")}
            failure |= {"time": event["time"], "reason": data["reason"], "error": data["error"]}
            found[execution].append((failure, place))
    return found


def _sent(workspace: Workspace, execution: str) -> Iterator[tuple[Json, Place]]:
    """A step execution's id ends in its number among these, so they can be counted only from the first entry on."""
    items = workspace.log(LogFilter(execution=execution, executions_only=True), limit=MAX_ENTRIES).items
    for number, entry in enumerate((item.event for item in items), 1):
        if entry["id"] != f"{execution}-e{number}":
            return
        for index, step in enumerate(entry["data"]["steps"]):
            if cap_of(step):
                yield step, (entry["id"], index)


def last_open_failure(workspace: Workspace, workflow: str, now: int) -> int | None:
    """The time of the workflow's last failure, unless that is long ago or its step has since gone well."""
    latest = workspace.latest_log(LogFilter(workflow=workflow, type=RESULT_FAILED), limit=1).items
    if not latest or now - (time := parse_time(latest[0].event["time"])) > PLAIN_MEMORY:
        return None
    execution, step_id = (latest[0].event["data"][key] for key in ("execution", "step"))
    steps = (step for seq, (step, _) in enumerate(_sent(workspace, execution), 1) if step_id == f"{execution}-s{seq}")
    if (failed := next(steps, None)) is None:
        return time
    wanted = LogFilter(workflow=workflow, status=("completed", "waiting", "failed"))
    later = [item.event for item in workspace.log(wanted, after=latest[0].cursor, limit=MAX_ENTRIES).items]
    return None if _went_well(failed, later, now) else time


def _went_well(failed: Json, entries: list[Json], now: int) -> bool:
    last_attempted: dict[str, str] = {}  # a `try` and its action may have different ids
    for entry in entries:
        execution = entry["data"]["execution"]
        for step in entry["data"]["steps"]:
            if step["status"] != "ok":
                continue
            if step["do"] == "try":
                if failed["id"] in (step["id"], last_attempted.get(execution)):
                    return True
            elif "attempt" in step:
                last_attempted[execution] = step["id"]
            elif step["id"] == failed["id"] and now - parse_time(entry["time"]) >= TIME_TO_REPORT:
                return True
    return False
