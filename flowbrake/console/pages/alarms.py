"""The held work that only `held.release` or `held.discard` will move, and the notifications that Health repeats.

It is found from the log, since a notification may be long gone. One that is still kept lends its words and its action.
"""

from functools import cached_property
from typing import Final, NamedTuple

from flowbrake.console.history.holds import ALARMS, PING_PONG
from flowbrake.console.pages.notices import FIELD_TOO_LARGE, STEPS_FAILING, Notice
from flowbrake.console.pages.situation import Situation
from flowbrake.processors.language import REASONS
from flowbrake.processors.model.port import Json

NOTIFICATIONS_READ: Final = 500


class Matter(NamedTuple):
    only: Json
    """The arguments of both commands."""
    executions: int
    evidence: str
    advice: str | None


class Alarm(NamedTuple):
    workflow: str
    reason: str
    executions: int


class Alarms:
    """Of one workflow, or of all."""

    def __init__(self, situation: Situation, workflow: str | None = None) -> None:
        self._situation = situation
        self._holds = situation.workspace.holds
        self._workflow = workflow
        self.standing = [
            Alarm(each.workflow, each.reason, each.executions)
            for each in situation.standing
            if workflow in (None, each.workflow)
            if each.reason in ALARMS or (each.reason == PING_PONG and situation.robots(each.workflow))
        ]

    @cached_property
    def newest(self) -> dict[bytes, Notice]:
        """Of each matter."""
        newest: dict[bytes, Notice] = {}
        for item in self._situation.workspace.latest_notifications(limit=NOTIFICATIONS_READ).items:
            notice = Notice(item, self._situation)
            if self._workflow in (None, notice.workflow):
                newest.setdefault(notice.matter, notice)
        return newest

    @cached_property
    def reminders(self) -> list[Notice]:
        return [notice for notice in self.newest.values() if notice.is_reminder and notice.state() == "stands"]

    @cached_property
    def faults(self) -> list[Notice]:
        """They hold no work, so nothing else would show them."""
        kinds = (STEPS_FAILING, FIELD_TOO_LARGE)
        return [notice for notice in self.newest.values() if notice.kind in kinds and notice.state() == "stands"]

    def matters(self, alarm: Alarm, limit: int) -> list[Matter]:
        """Up to `limit` parties or records, and then one for the whole alarm if those don't cover it."""
        if alarm.reason == PING_PONG:  # with none for the whole, which has other customers' probed replies in it
            robots = self._situation.robots(alarm.workflow)[:limit]
            return [Matter(only, self._holds.count(only), f"{proof}.", "held.discard") for only, proof in robots]
        whole = {"workflow": alarm.workflow, "reason": alarm.reason}
        told = [each for each in self.newest.values() if (each.workflow, each.kind) == (alarm.workflow, alarm.reason)]
        pairs = [each.only for each in told if each.only != whole and each.executions][:limit]
        matters = [self._matter(only, told) for only in pairs]
        if sum(matter.executions for matter in matters) < alarm.executions:
            matters.append(self._matter(whole, told))
        return matters

    def _matter(self, only: Json, told: list[Notice]) -> Matter:
        executions = self._holds.count(only)
        first, last = (self._holds.entry(only, latest=latest) for latest in (False, True))
        # One from before the first of these was held tells of work that has gone since.
        notice = next((each for each in told if each.only == only and first and each.time >= first["time"]), None)
        if notice is not None:
            return Matter(only, executions, notice.data["detail"], notice.remedy)
        evidence = f"The latest is on {last['subject']}: {last['data']['detail']}." if last else ""
        advice = getattr(REASONS[only["reason"]], "advice", None)
        return Matter(only, executions, evidence, advice if advice == "held.discard" else None)
