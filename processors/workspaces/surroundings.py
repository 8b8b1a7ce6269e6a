"""What a path can name in a workspace besides the event: saved answers, the record, the calendars and the time."""

from typing import Any, Final, TypedDict

from flowbrake.processors.definitions.paths import Context, descend
from flowbrake.processors.definitions.remembered import REMEMBER, REMEMBER_FOR
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import MISSING
from flowbrake.processors.tables import naming
from flowbrake.processors.tables.table import ExpiringTable
from flowbrake.processors.workspaces.workspace import Workspace


class Record(TypedDict, total=False):
    fields: Json
    set_at: dict[str, int]
    """When each field was last set by an event of the regular lane, which may overtake the low one."""
    held: dict[str, str]
    """Each `when` that holds, with its timer or `FIRED`."""
    conversation: str
    """The last that an event on it named."""
    is_archived: bool


REMEMBERED: Final = ExpiringTable[Record]("2", names=naming.ends_in("subject"))  # by record
FIRED: Final = ""


def record_of(ws: Workspace, subject: str) -> Record | None:
    return REMEMBERED.live(ws, REMEMBERED.key(ws.scope, subject), ws.now)


def keep_record(ws: Workspace, subject: str, record: Record, busy_until: int) -> None:
    REMEMBERED.keep(ws, REMEMBERED.key(ws.scope, subject), record, busy_until + REMEMBER_FOR.of(ws.settings))


class Surroundings(Context):
    def __init__(self, ws: Workspace, answers: Json | None) -> None:
        self.answers = answers
        self._ws = ws

    def field(self, subject: str, parts: list[str]) -> Any:
        for name in REMEMBER.of(self._ws.settings):
            length = name.count(".") + 1  # a host's own name for a field may have dots
            if name == (parts[0] if length == 1 else ".".join(parts[:length])):
                record = record_of(self._ws, subject)
                if record is not None and name in record["fields"]:
                    return descend(record["fields"][name], parts[length:])
        return MISSING

    def calendar(self, name: str) -> Any:
        ws = self._ws
        if (calendar := ws.calendars.get(name)) is None:
            return MISSING
        return "open" if calendar.is_open(ws.now - ws.partition.set_back) else "closed"

    def now(self) -> Any:
        return self._ws.partition.time_text(self._ws.now)
