"""Loops that a guard cuts short each time they come round. They hold no work, so nothing else on Health shows them."""

from typing import Final, NamedTuple

from flowbrake.console.history import LogFilter
from flowbrake.console.history.holds import ALARMS
from flowbrake.console.pages.situation import Situation
from flowbrake.processors.guards import cascade_budget, cycle, depth
from flowbrake.processors.model.clock import parse_time
from flowbrake.processors.model.limits import HOUR
from flowbrake.processors.model.port import Json

CUT_SHORT: Final = LogFilter(type=("execution.skipped", "execution.failed"), reason=(cycle.REASON.name, *ALARMS))
OF_ANY_CHAIN: Final = (depth.REASON.name, cascade_budget.REASON.name)
MAX_ENTRIES_READ: Final = 200
MAX_LOOPS_TRACED: Final = 8
MAX_CAUSES_TRACED: Final = 8


class Firing(NamedTuple):
    latest: Json
    times: int
    is_counted_whole: bool
    workflows: list[str]
    """Those that led to the stop, the earliest first. Pausing or editing any of them ends it."""

    @property
    def is_a_loop(self) -> bool:
        return self.latest["data"]["reason"] not in OF_ANY_CHAIN


def find_firing(situation: Situation) -> list[Firing]:
    """In the last hour, and since the last edit of any of their workflows."""
    entries = (item.event for item in situation.workspace.latest_log(CUT_SHORT, limit=MAX_ENTRIES_READ).items)
    recent = [entry for entry in entries if parse_time(entry["time"]) > situation.now - HOUR]
    by_workflow: dict[str, list[Json]] = {}
    for entry in recent:
        by_workflow.setdefault(entry["data"]["workflow"], []).append(entry)
    found: dict[frozenset[str], Firing] = {}
    for stops in list(by_workflow.values())[:MAX_LOOPS_TRACED]:
        workflows, time = _trace(situation, stops[0]), parse_time(stops[0]["time"])
        states = map(situation.workflows.get, workflows)
        if all(state and state.published and not state.pause and state.time <= time for state in states):
            firing = Firing(stops[0], len(stops), len(recent) < MAX_ENTRIES_READ, workflows)
            found.setdefault(frozenset(workflows), firing)
    return list(found.values())


def _trace(situation: Situation, entry: Json) -> list[str]:
    data = entry["data"]
    workflows = [data["workflow"]]
    while data.get("parent") and len(workflows) < MAX_CAUSES_TRACED:
        causes = situation.workspace.log(LogFilter(execution=data["parent"], executions_only=True), limit=1).items
        if not causes or (data := causes[0].event["data"])["workflow"] in workflows:
            break
        workflows.append(data["workflow"])
    return workflows[::-1]
