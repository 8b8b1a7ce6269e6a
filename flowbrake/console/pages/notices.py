"""A notification as it stands now: whether its matter still waits, and which buttons would mend it."""

from typing import Final, Literal

import orjson

from flowbrake.console.history import Item, LogFilter
from flowbrake.console.history.failures import last_open_failure
from flowbrake.console.history.holds import ATTRIBUTES, PING_PONG, remedied_by
from flowbrake.console.pages.situation import Situation
from flowbrake.processors.executions import results
from flowbrake.processors.executions.holding import EXPIRED, EXPIRING, REMIND, TOO_MUCH_HELD
from flowbrake.processors.model.clock import parse_time
from flowbrake.processors.model.limits import DAY, MINUTE
from flowbrake.processors.model.port import Json
from flowbrake.processors.pipeline import remembering

ON_HELD_WORK: Final = ("held.release", "held.discard")
MAKE_ROOM: Final = "make room"
STEPS_FAILING: Final = results.NOTICE.kind
FIELD_TOO_LARGE: Final = remembering.TOO_LARGE.kind


class Notice:
    def __init__(self, item: Item, situation: Situation) -> None:
        event = item.event
        self._cursor = item.cursor
        self._situation = situation
        self.id: str = event["id"]
        self.kind: str = event["type"].removeprefix("notification.")
        self.time: str = event["time"]
        self.data: Json = event["data"]
        self.workflow: str = self.data.get("workflow") or ""
        self.is_reminder = self.kind == EXPIRING.kind
        action = self._action()
        self.remedy: str | None = action.get("type")
        self.only: Json = action.get("data") or {}
        about = [self.data.get(key) for key in ("reason", "field")]
        self.matter = orjson.dumps([self.kind, self.workflow, *about, self.only])
        """The same for notifications of which only the newest needs buttons."""

    def _action(self) -> Json:
        if self.kind == TOO_MUCH_HELD.kind:  # its own is that of whatever was to be held last
            return {"type": MAKE_ROOM}
        if self.kind == PING_PONG:  # its own would take every customer's replies, and resume the workflow
            robot = {name: self.data[name] for name in ATTRIBUTES if name in self.data}
            return {"type": "held.discard", "data": {"workflow": self.workflow, "reason": PING_PONG, **robot}}
        return self.data.get("action") or {}

    @property
    def executions(self) -> int:
        """How many a remedy in `ON_HELD_WORK` would cover."""
        return self._situation.workspace.holds.count(self.only)

    def state(self) -> Literal["stands", "mended", "expired"] | None:
        if self.kind == FIELD_TOO_LARGE:
            if self.data["field"] not in self._situation.remembered:
                return "mended"
            # The engine tells of it again after a day. Till then nothing says whether the values have shrunk.
            return "stands" if self._situation.now - parse_time(self.time) < DAY else None
        if self.remedy is None:
            return None
        if self._stands():
            return "stands"
        return "expired" if self.is_reminder and self._has_expired() else "mended"

    def _stands(self) -> bool:
        """The same trouble, coming after this was mended, is another notification's."""
        situation, holds, told = self._situation, self._situation.workspace.holds, parse_time(self.time)
        if self.is_reminder:  # what was held since has time yet
            first = holds.entry({**self.only, "workflow": self.workflow, "reason": self.data["reason"]}, latest=False)
            return first is not None and parse_time(first["time"]) < told
        if self.kind == STEPS_FAILING:
            return self._still_fails()
        if self.remedy in ON_HELD_WORK:
            return holds.have_stood_since(self.only, told)
        match self.remedy:
            case "breaker.reset":
                state, since = situation.workspace.breaker()
                return state == "open" and (since or 0) <= told
            case "workflow.resume":
                ends = LogFilter(workflow=self.workflow, type=("workflow.resumed", "workflow.deleted"))
                ended = [parse_time(item.event["time"]) for item in situation.workspace.latest_log(ends, limit=1).items]
                return situation.is_paused(self.workflow) and max(ended, default=0) <= told
            case "workflow.pause":  # a stopgap: only an edit puts it right
                edited = situation.workflows.get(self.workflow)
                return edited is not None and edited.time <= told
            case "execution.restart":
                return holds.have_stood_since({"workflow": self.workflow, "reason": remedied_by(self.remedy)}, told)
        return self.remedy == MAKE_ROOM and situation.is_full()

    def _still_fails(self) -> bool:
        situation = self._situation
        if (state := situation.workflows.get(self.workflow)) is None:
            return False
        last = last_open_failure(situation.workspace, self.workflow, situation.now)
        # Had the same run of failures gone on for a day, there would be a newer notification.
        return last is not None and state.time <= last < parse_time(self.time) + DAY

    def _has_expired(self) -> bool:
        situation = self._situation
        if self.workflow not in situation.workflows:
            return False
        # Folded in one batch, a notification comes after the entries that followed it. So the latest is tried too.
        wanted, told = LogFilter(workflow=self.workflow, reason=EXPIRED.name), parse_time(self.time)
        items = situation.workspace.log(wanted, after=self._cursor, limit=1).items
        items += situation.workspace.latest_log(wanted, before=self._cursor, limit=1).items
        notice_given = (REMIND.of(situation.settings(self.workflow)) or 0) + MINUTE
        return any(0 <= parse_time(item.event["time"]) - told <= notice_given for item in items)
