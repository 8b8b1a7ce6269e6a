"""Limits what one party, or else one record, gets from all workflows together. A step past it waits for room."""

from typing import Any, Final, NamedTuple, TypedDict

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.guards.kit.cap_learning import FLOORS
from flowbrake.processors.guards.kit.guard import Action, Guard, Pipeline
from flowbrake.processors.guards.kit.lines import Line
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.names import Name
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables import naming
from flowbrake.processors.tables.table import ExpiringTable
from flowbrake.processors.workspaces.workspace import Workspace

HIGHEST_LIMIT: Final = 1000


class Limit(NamedTuple):
    limit: int
    window: int


def _read(given: Any) -> dict[str, Limit]:
    return {kind: Limit(**limit) for kind, limit in (given or {}).items() if limit}


_NO_DEFAULT: Final = "`frequency_cap` has no default: write it as in {email: {limit: 2, window: 24h}}"
_LIMIT: Final = written.whole("FrequencyModel", limit=written.whole_number(1, HIGHEST_LIMIT), window=written.LENGTH)
_FORM: Final = written.group("FrequencyCapModel", **dict.fromkeys(FLOORS, written.or_off(_LIMIT, _NO_DEFAULT)))
SETTING: Final = Setting(
    "frequency_cap", written.or_off(_FORM, _NO_DEFAULT), dict.fromkeys(FLOORS, False), _read, separate=True
)


class Received(TypedDict, total=False):
    times: list[int]
    window: int
    """The longest that any workflow has counted in."""


_RECIPIENT: Final = naming.after_a_colon(
    naming.by_initials({"p": naming.ends_in("party"), "s": naming.ends_in("subject")})
)
RECEIVED: Final = ExpiringTable[Received]("g", names=_RECIPIENT)  # by kind and recipient


class WaitsForRoom(Line):
    def room_at(self, ws: Workspace, name: str, ex: Execution) -> int:
        received = name.partition(":")[2]
        limit = SETTING.of(ex.workflow.settings).get(received.partition(":")[0])
        row = RECEIVED.live(ws, RECEIVED.key(ws.scope, received), ws.now)
        if limit is None or row is None or len(row["times"]) < limit.limit:
            return ws.now
        return max(ws.now, row["times"][-limit.limit] + min(limit.window, row["window"]))

    def is_for(self, erased: Name, name: str) -> bool:
        return _RECIPIENT(erased, name.partition(":")[2])


REASON: Final = WaitsForRoom("frequency_cap", "Its recipient has had enough for now")


def _recipient(ex: Execution, action: Action) -> tuple[str, str]:
    """Who it is, and the end of its key. A step that is aimed at another record is not for the event's party."""
    party = ex.event.party if action.subject == ex.event.subject else None
    return party or action.subject, f"{action.step.cap}:{'p' + party if party else 's' + action.subject}"


class FrequencyCap(Guard):
    def check_action(self, ws: Workspace, ex: Execution, action: Action) -> Verdict | None:
        kind = action.step.cap or ""
        if (limit := SETTING.of(ex.workflow.settings).get(kind)) is None or REASON.excuses(ex):
            return None
        who, received = _recipient(ex, action)
        name = f"{limit.limit}/{limit.window}:{received}"  # a workflow with room doesn't wait behind a stricter one
        if not REASON.must_wait(ws, name, ex):
            return None
        window, due = format_duration(limit.window), REASON.room_at(ws, name, ex)
        detail = (
            f"{who} may get {limit.limit} {kind} steps in {window}; "
            f"this goes on by itself, in its turn, from {ws.partition.moment_text(due, ws.now)}"
        )
        return REASON.verdict(detail, f"frequency_cap: {{{kind}: {{limit: {limit.limit}, window: {window}}}}}", due)

    def remember_action(self, ws: Workspace, ex: Execution, action: Action) -> None:
        if (limit := SETTING.of(ex.workflow.settings).get(action.step.cap or "")) is None:
            return
        key = RECEIVED.key(ws.scope, _recipient(ex, action)[1])
        row = RECEIVED.live(ws, key, ws.now) or RECEIVED.renewed(RECEIVED.edit(ws, key), {"times": [], "window": 0})
        window = row["window"] = max(row["window"], limit.window)
        row["times"] = [*[time for time in row["times"] if ws.now - time < window], ws.now][-HIGHEST_LIMIT:]
        RECEIVED.keep(ws, key, row, ws.now + window)

    def on_timer(self, ws: Workspace, about: Any, pipeline: Pipeline) -> None:
        REASON.serve(ws, about, pipeline)


GUARD: Final = FrequencyCap(SETTING, timer=REASON.timer)
