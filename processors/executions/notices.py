"""What an admin is told of. Each kind is declared once, beside the code that sends it."""

from typing import Final, Literal, TypedDict

from flowbrake.processors.executions import outputs
from flowbrake.processors.model.limits import HOUR
from flowbrake.processors.model.names import Name
from flowbrake.processors.model.port import Json
from flowbrake.processors.tables import keys
from flowbrake.processors.tables.table import ExpiringTable
from flowbrake.processors.workspaces.workspace import Workspace

DECLARED: Final[dict[str, "Notice"]] = {}


class Told(TypedDict, total=False):
    times: int


def _is_of(name: Name, matter: str) -> bool:
    """A matter may hold a guard's key. Erring here only tells the admin of something again."""
    return matter.endswith(name.text) or keys.part(name.text) in matter or (name.is_distinctive and name.text in matter)


TOLD: Final = ExpiringTable[Told]("o", names=_is_of)  # by kind and matter


class Notice:
    """`heading` stands above it in the console, and `headline` ends the subject of an email."""

    def __init__(self, kind: str, severity: Literal["info", "warning", "urgent"], heading: str, headline: str) -> None:
        if DECLARED.setdefault(kind, self) is not self:
            raise ValueError(f"the notification {kind} is declared twice")
        self.kind = kind
        self.severity = severity
        self.heading = heading
        self.headline = headline

    def send(self, ws: Workspace, detail: str, about: Json, action: Json | None) -> None:
        outputs.notify(ws, self.kind, self.severity, detail, about, action)

    def is_news(self, ws: Workspace, matter: str = "", window: int = HOUR) -> bool:
        """True at most once in the window for each matter."""
        key = TOLD.key(ws.scope, f"{self.kind}:{matter}" if matter else self.kind)
        if TOLD.live(ws, key, ws.now) is not None:
            return False
        TOLD.keep(ws, key, TOLD.edit(ws, key), ws.now + window)
        return True

    def forget(self, ws: Workspace, matter: str) -> None:
        TOLD.delete(ws, TOLD.key(ws.scope, f"{self.kind}:{matter}"))

    def count(self, ws: Workspace, matter: str) -> int:
        """Which time this is, in the hour from the first."""
        key = TOLD.key(ws.scope, f"{self.kind}#{matter}")
        if (row := TOLD.live(ws, key, ws.now)) is None:
            row = TOLD.renewed(TOLD.edit(ws, key), {"times": 1})
            TOLD.keep(ws, key, row, ws.now + HOUR)
        else:
            row["times"] += 1
            TOLD.put(ws, key, row)
        return row["times"]
