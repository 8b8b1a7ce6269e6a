"""What is known to have happened on a record without starting a workflow.

No event is logged for its own sake. But another workflow that it started, or a question that took it, tells of it.
"""

from collections.abc import Iterator
from typing import Final, NamedTuple

from flowbrake.console.history.describing import describe_condition
from flowbrake.console.history.lifetime import ABSENT, DELETED, Lifetime, Phase
from flowbrake.console.history.log import Item, LogFilter
from flowbrake.console.history.starts import Starts
from flowbrake.console.history.workspace import Workspace
from flowbrake.processors.model.clock import format_moment, parse_time
from flowbrake.processors.model.port import Json

MAX_LOOKED_AT: Final = 50
MAX_MISSES: Final = 10
MESSAGE: Final = "message.received"
WAS: Final = {ABSENT: "didn't exist", DELETED: "had been deleted", "draft": "was a draft"}


class Miss(NamedTuple):
    cursor: int
    time: str
    execution: str
    """The one that tells of it."""
    detail: str
    would_matter: bool
    """It is of a kind that starts the workflow now, or did then."""


def at(time: int | str) -> str:
    """With its date, since a sentence here belongs to no entry."""
    return format_moment(time if isinstance(time, int) else parse_time(time), -1)


def find_misses(workspace: Workspace, workflow: str, subject: str, life: Lifetime, starts: Starts) -> list[Miss]:
    """The latest first."""
    found = [*_answers(workspace, subject, life), *_others_events(workspace, workflow, subject, life, starts)]
    found += [_refused_call(item, step) for item, step in starts.refused_calls[:MAX_MISSES]]
    return sorted(found, reverse=True)[:MAX_MISSES]


def _miss(item: Item, entry: Json, detail: str, would_matter: bool) -> Miss:
    return Miss(item.cursor, entry["time"], entry["data"]["execution"], detail, would_matter)


def _waits_for(event_type: str, life: Lifetime, then: Phase | None) -> bool:
    return any(phase and phase.triggers_on(event_type) for phase in (then, *life.phases[:1]))


def _answers(workspace: Workspace, subject: str, life: Lifetime) -> Iterator[Miss]:
    for item in workspace.traces.answers_on(subject, MAX_MISSES):
        entry = item.event
        data = entry["data"]
        if _waits_for(MESSAGE, life, life.at(item.cursor, parse_time(entry["time"]))):
            detail = (
                f"The message {data['woken_by']['event']} at {at(entry['time'])} was taken as the answer to a question "
                f"of {data['workflow']}, so it started nothing."
            )
            yield _miss(item, entry, detail, True)


def _refused_call(item: Item, step: Json) -> Miss:
    entry = item.event
    caller = step.get("workflow") or entry["data"]["workflow"]
    where = " in shadow" if entry["data"].get("shadow") else ""
    detail = (
        f"The step `{step['id']}` of {caller}{where} called it at {at(entry['time'])}, and failed: {step['detail']}."
    )
    return _miss(item, entry, detail, True)


def _others_events(workspace: Workspace, workflow: str, subject: str, life: Lifetime, starts: Starts) -> Iterator[Miss]:
    seen = {(start["initiated_by"], start["event"]) for start in starts.all}
    for item in workspace.latest_log(LogFilter(subject=subject, timeline=True), limit=MAX_LOOKED_AT).items:
        entry = item.event
        data = entry["data"]
        event = (data["initiated_by"], data["event"])
        if "trigger" not in data or event in seen or item.cursor <= starts.known_after:
            continue
        triggers = (starts.definitions.of(entry) or {}).get("triggers") or []
        then = life.at(item.cursor, parse_time(entry["time"]))
        # A `when` fires later than its event came.
        if then is None or not any("event" in trigger for trigger in triggers[data["trigger"] :][:1]):
            continue
        seen.add(event)
        if why := _what_it_was(workflow, then, data["event_type"]):
            detail = f"The event {data['event']} ({data['event_type']}) came at {at(entry['time'])}, when {why}."
            yield _miss(item, entry, detail, _waits_for(data["event_type"], life, then))


def _what_it_was(workflow: str, then: Phase, event_type: str) -> str | None:
    if not then.listens:
        return f"{workflow} {WAS[then.state]}"
    triggers = then.triggers_on(event_type)
    if not triggers:
        return f"version {then.version} of {workflow} had no trigger on that type"
    if not all(trigger.get("where") for trigger in triggers):
        return None
    wanted = ", or where ".join(describe_condition(trigger["where"]) for trigger in triggers[:3])
    return f"version {then.version} of {workflow} waited for one where {wanted}{', or …' * (len(triggers) > 3)}"
