"""Holds a rule that keeps writing back a value which another system keeps changing.

Such fights can have laps of weeks, so they show in content and not in timing: the start reports a change to the very
field or tag that the step is about to set again. People are left out, since a rule may be meant to overrule them.
"""

from typing import Final, TypedDict

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting, count_or_none
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.guards.kit.alarms import Alarm
from flowbrake.processors.guards.kit.guard import Action, Guard
from flowbrake.processors.guards.kit.paper import Foresight, Lap
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.values import fingerprint, quote, same
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables import keys, naming
from flowbrake.processors.tables.table import ExpiringTable
from flowbrake.processors.workspaces.workspace import Workspace

SETTING: Final = Setting("tug_of_war", written.or_switch(written.LIMIT), False, count_or_none, adaptive=4)
# A fight is remembered one step longer with each write. It begins at the step for what the first event shows of the
# value before it: that this was another, nothing, or that it was ours.
MEMORY: Final = (DAY, 7 * DAY, 45 * DAY, 120 * DAY, 240 * DAY)
WAS_ANOTHER: Final = 0
WAS_UNKNOWN: Final = 1
WAS_OURS: Final = 2
OPPOSITE: Final = {"tag.added": "tag.removed", "tag.removed": "tag.added"}


class Fight(TypedDict, total=False):
    value: str
    writes: int
    evidence: int
    """The step of `MEMORY`."""


FIGHTS: Final = ExpiringTable[Fight]("t", names=naming.by_workflow(naming.begins_with("subject")))
"""By workflow, record and field or tag."""


class HeldInFight(Alarm):
    def on_release(self, ws: Workspace, ex: Execution) -> None:
        FIGHTS.delete(ws, ex.pair)


REASON: Final = HeldInFight(
    "tug_of_war",
    "Another system keeps undoing what it writes",
    "a workflow and another system keep undoing each other",
    "held.discard",
)


class CounterMove:
    """A write that goes against the change which set it off."""

    def __init__(self, name: object, what: str, value: object, before: int) -> None:
        self.name = name
        self.what = what
        self.value = value
        self.before = before


def _counter_move(event: Event, action: Action) -> CounterMove | None:
    report, data = action.step.kind.report, event.data
    if (
        report is None
        or action.is_retry
        or action.subject != event.subject
        or event.is_by_user()
        or event.is_by_contact()
    ):
        return None
    if report.event in OPPOSITE:
        tag = action.params[report.repeats["tag"]]
        is_against = event.type == OPPOSITE[report.event] and same(data.get("tag"), tag)
        return CounterMove(tag, "tag", report.event, WAS_OURS) if is_against else None
    if report.event != "field.changed":
        return None
    field, value = action.params[report.repeats["field"]], action.params[report.repeats["new"]]
    if event.type == "field.changed" and same(data.get("field"), field):
        theirs = data.get("new")
        before = WAS_UNKNOWN if "old" not in data else WAS_OURS if same(data["old"], value) else WAS_ANOTHER
    elif event.type == "record.updated" and isinstance(field, str) and field in data:
        theirs, before = data[field], WAS_UNKNOWN
    else:
        return None
    return None if same(theirs, value) else CounterMove(field, "field", value, before)


def _fight(ws: Workspace, ex: Execution, move: CounterMove) -> tuple[str, Fight]:
    key = FIGHTS.key(ex.workflow.scope, keys.part(ex.event.subject) + move.what[0] + fingerprint(move.name))
    fight, value = FIGHTS.live(ws, key, ws.now), fingerprint(move.value)
    if fight is None or fight["value"] != value:
        fight = FIGHTS.renewed(FIGHTS.edit(ws, key), {"value": value, "writes": 0, "evidence": -1})
    return key, fight


def _keep(ws: Workspace, key: str, fight: Fight, move: CounterMove) -> None:
    fight["evidence"] = min(max(fight["evidence"] + 1, move.before), len(MEMORY) - 1)
    FIGHTS.keep(ws, key, fight, ws.now + MEMORY[fight["evidence"]])


class TugOfWar(Guard):
    def check_action(self, ws: Workspace, ex: Execution, action: Action) -> Verdict | None:
        limit = SETTING.of(ex.workflow.settings)
        if limit is None or REASON.excuses(ex) or (move := _counter_move(ex.event, action)) is None:
            return None
        key, fight = _fight(ws, ex, move)
        if fight["writes"] < limit:
            return None
        _keep(ws, key, fight, move)
        ex.pair = key
        subject, source = ex.event.subject, ex.event.source
        what = f"the {move.what} {quote(move.name)} of {subject}"
        story = f"has put {what} back {limit} times, and {source} has changed it again"
        REASON.tell_of(ws, ex, "subject", subject, f"`{ex.workflow.id}` {story}. Its writes there are held.")
        return REASON.verdict(f"it {story}; this waits for an admin", f"tug_of_war: {limit}")

    def remember_action(self, ws: Workspace, ex: Execution, action: Action) -> None:
        if SETTING.of(ex.workflow.settings) is None or REASON.excuses(ex):
            return
        if (move := _counter_move(ex.event, action)) is not None:
            key, fight = _fight(ws, ex, move)
            fight["writes"] += 1
            _keep(ws, key, fight, move)

    def foresee_lap(self, lap: Lap) -> Foresight | None:
        limit = SETTING.of(lap.workflow.settings)
        if limit is None or lap.trigger is None or lap.runs_on_record < limit:
            return None
        event = lap.trigger.event
        key, against = ("tag", OPPOSITE[event]) if event in OPPOSITE else ("field", event)
        watched = lap.trigger.where.get(key)
        for step in lap.workflow.steps:
            if (report := step.kind.report) is not None and report.event == against and key in report.repeats:
                name = step.spec[report.repeats[key]]
                if not isinstance(watched, str) or name == watched or "{{" in str(name):
                    return Foresight(REASON.name, "fast", f"if {lap.workflow.id} keeps putting the same {key} back")
        return None


GUARD: Final = TugOfWar(SETTING)
