"""Holds an email or message that an event from days ago would send, as when old mail is imported as new.

The execution runs up to that step. What descends from the event is as old, so the mark is kept for the whole cascade.
"""

from typing import Final, TypedDict

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting, length_or_none
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.guards.kit.alarms import Alarm
from flowbrake.processors.guards.kit.guard import BY_EVENT, BY_STEP, Action, Guard
from flowbrake.processors.model.clock import format_duration, format_span, parse_time
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables.table import ExpiringTable
from flowbrake.processors.workspaces.workspace import Workspace

SETTING: Final = Setting("old_news", written.or_switch(written.DURATION), False, length_or_none, adaptive=2 * DAY)
MEMORY: Final = DAY  # from the cascade's last step


class Cascade(TypedDict, total=False):
    age: int


OLD_CASCADES: Final = ExpiringTable[Cascade]("a")  # by cascade


class HeldAsOld(Alarm):
    def on_release(self, ws: Workspace, ex: Execution) -> None:
        ex.event_age = 0
        OLD_CASCADES.delete(ws, OLD_CASCADES.key(ws.scope, ex.cascade))


REASON: Final = HeldAsOld("old_news", "Its event was days old when it came", "old events would send messages")


class OldNews(Guard):
    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        """It only marks the start."""
        limit = SETTING.of(start.workflow.settings)
        if limit is None:
            return None
        if start.trigger >= 0 and start.event.time is not None:
            age = start.at - ws.partition.set_back - parse_time(start.event.time)
            start.event_age = age if age >= limit else 0
        # A customer who writes today is no old news, whatever the message replies to.
        if not start.event_age and start.depth > 1 and (start.trigger < 0 or not start.event.is_by_contact()):
            cascade = OLD_CASCADES.live(ws, OLD_CASCADES.key(ws.scope, start.cascade), ws.now)
            start.event_age = 0 if cascade is None else cascade["age"]
        return None

    def check_progress(self, ws: Workspace, ex: Execution) -> Verdict | None:
        if ex.event_age:
            key = OLD_CASCADES.key(ws.scope, ex.cascade)
            cascade = OLD_CASCADES.edit(ws, key)
            cascade["age"] = ex.event_age
            OLD_CASCADES.keep(ws, key, cascade, ws.now + MEMORY)
        return None

    def check_action(self, ws: Workspace, ex: Execution, action: Action) -> Verdict | None:
        if not ex.event_age or action.step.kind.sender is None:
            return None
        limit = SETTING.of(ex.workflow.settings)
        if limit is None or ex.event_age < limit:
            return None
        age = format_span(ex.event_age)
        REASON.tell(
            ws,
            ex,
            f"`{ex.workflow.id}` would write to someone about an event on {ex.event.subject} that was {age} old "
            "when it came. That, and any more like it, are held until you release or discard them.",
        )
        detail = f"the event was {age} old when it came, so `{action.step.id}` waits for an admin"
        return REASON.verdict(detail, f"old_news: {format_duration(limit)}")


GUARD: Final = OldNews(SETTING, meets=(BY_EVENT, BY_STEP))
