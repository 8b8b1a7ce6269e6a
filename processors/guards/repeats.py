"""Keeps the same words from going to the same person again and again.

An email or message repeats another if it has the same record, party and parameters, and was set off by an event of the
same type and data. One execution may repeat itself, as a reminder does, and so may a customer. Times are those at
which the events arrived, so that work which a pause or a wait has bunched up is no repeat.
"""

from dataclasses import dataclass
from typing import Final, TypedDict

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.guards.kit.alarms import Alarm
from flowbrake.processors.guards.kit.guard import Action, Guard
from flowbrake.processors.guards.kit.paper import Foresight, Lap
from flowbrake.processors.guards.kit.windows import RecordMemory
from flowbrake.processors.model.clock import format_distance, format_duration
from flowbrake.processors.model.limits import DAY, MINUTE
from flowbrake.processors.model.values import fingerprint
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables.table import PackedTable
from flowbrake.processors.workspaces.workspace import Workspace

MOST_IN_A_WINDOW: Final = 100


@dataclass(frozen=True)
class Rule:
    skip_within: int
    limit: int
    window: int

    def __str__(self) -> str:
        within, window = format_duration(self.skip_within), format_duration(self.window)
        return f"repeats: {{skip_within: {within}, limit: {self.limit}, window: {window}}}"


_FORM: Final = written.group(
    "RepeatsModel", skip_within=written.DURATION, limit=written.whole_number(1, MOST_IN_A_WINDOW), window=written.LENGTH
)
SETTING: Final = Setting(
    "repeats",
    written.or_switch(_FORM),
    False,
    lambda given: Rule(**given) if given else None,
    adaptive={"skip_within": MINUTE, "limit": 3, "window": DAY},
)


class Said(TypedDict, total=False):
    sent: list[int]
    by: list[str]
    """The execution behind each of those times."""
    held_at: int
    """Once one is held, so are the rest, until they stop coming for a whole window."""


SAID: Final = PackedTable[Said]("s")  # by the digest of the words


class HeldRepeat(Alarm):
    def on_release(self, ws: Workspace, ex: Execution) -> None:
        SAID.delete(ws, ex.pair)


REASON: Final = HeldRepeat(
    "repeats", "It would send the same words once more", "a workflow keeps sending the same words", "held.discard"
)


def _key(ws: Workspace, ex: Execution, action: Action) -> str | None:
    event, step = ex.event, action.step
    if step.kind.sender is None or action.is_retry or event.is_customers_message() or REASON.excuses(ex):
        return None
    words = action.params or [action.workflow.id, step.id]  # with no parameters, the host picks them by the step
    occasion = [event.type, event.data, ex.mark] if ex.mark else [event.type, event.data]
    return SAID.key(ws.scope, fingerprint([action.subject, event.party, step.sent_as, words, *occasion]))


class Repeats(Guard):
    def open_window(self, ws: Workspace, start: Execution, record: RecordMemory) -> None:
        if start.workflow.can_answer and SETTING.of(start.workflow.settings) is not None:
            start.arrived_at = start.arrived_at or start.at

    def check_action(self, ws: Workspace, ex: Execution, action: Action) -> Verdict | None:
        rule, at = SETTING.of(ex.workflow.settings), ex.arrived_at or ws.now
        if rule is None or (key := _key(ws, ex, action)) is None:
            return None
        said = SAID.live(ws, key, ws.now)
        if said is None or ex.id in said["by"]:
            return None
        nearest = min((abs(at - time), time) for time in (*said["sent"], said.get("held_at", 0)))[1]
        is_sole_listener = action.step.kind.waits and ex.workflow.mode == "restart"  # the first to ask is canceled
        if abs(at - nearest) < rule.skip_within and not is_sole_listener:
            detail = (
                f"the same event came {format_distance(nearest, at)}, and set off the same words on {action.subject}"
            )
            return Verdict(SKIPPED, REASON.name, detail, str(rule), nearest + rule.skip_within)
        if ex.event.is_by_contact():  # who has asked for it again, as for a sign-in link
            return None
        is_held = "held_at" in said and abs(at - said["held_at"]) < rule.window
        if not is_held and len([time for time in said["sent"] if abs(at - time) < rule.window]) < rule.limit:
            return None
        said["held_at"], ex.pair = at, key
        SAID.keep(ws, key, said, ws.now + rule.window)
        story = (
            f"has sent the same words on {action.subject} {rule.limit} times in {format_duration(rule.window)}, "
            f"each time for the same {ex.event.type}"
        )
        REASON.tell_of(ws, ex, "subject", ex.event.subject, f"`{ex.workflow.id}` {story}. Any more are held.")
        return REASON.verdict(f"it {story}; this waits for an admin", str(rule))

    def remember_action(self, ws: Workspace, ex: Execution, action: Action) -> None:
        rule = SETTING.of(ex.workflow.settings)
        if rule is None or (key := _key(ws, ex, action)) is None:
            return
        said = SAID.live(ws, key, ws.now) or SAID.renewed(SAID.edit(ws, key), {"sent": [], "by": []})
        if ex.id not in said["by"]:
            said["sent"] = [*said["sent"], ex.arrived_at or ws.now][-rule.limit :]
            said["by"] = [*said["by"], ex.id][-rule.limit :]
            SAID.keep(ws, key, said, ws.now + max(rule.window, rule.skip_within))
            ex.said = "" if action.step.tried_by is None else key

    def on_failure(self, ws: Workspace, ex: Execution) -> None:
        said = SAID.live(ws, ex.said, ws.now) if ex.said else None
        if said is not None and ex.id in said["by"]:
            place = said["by"].index(ex.id)
            del said["by"][place], said["sent"][place]
            SAID.put(ws, ex.said, said)

    def foresee_lap(self, lap: Lap) -> Foresight | None:
        if not (lap.runs_on_record and lap.workflow.can_answer and SETTING.of(lap.workflow.settings)):
            return None
        return Foresight(REASON.name, "fast", "if the same event keeps setting off the same words")


GUARD: Final = Repeats(SETTING)
