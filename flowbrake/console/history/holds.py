"""Held work as `held.release` and `held.discard` pick it out, and which of it waits for an admin."""

from typing import Final

import orjson

from flowbrake.console.history.database import Database
from flowbrake.processors.executions.reasons import Hold
from flowbrake.processors.language import NOTICES, REASONS
from flowbrake.processors.model.port import Json

BY_ITSELF: Final = frozenset(name for name, hold in REASONS.items() if isinstance(hold, Hold) and hold.by_itself)
ALARMS: Final = frozenset(name for name, hold in REASONS.items() if hold.remedy == "held.release" and name in NOTICES)
"""Reasons with a notification of their own. One that is also in `BY_ITSELF` stops for just the party that floods."""
ATTRIBUTES: Final = ("party", "subject", "conversation", "event_source")

_KINDS: Final = "FROM kinds WHERE workspace = ? AND workflow = ? AND reason = ? AND unfinished > 0"


def needs_admin(reason: str, detail: str) -> bool:
    """A line that a flood has stopped keeps its reason, so only the entry's last words tell."""
    return reason not in BY_ITSELF or detail.endswith("waits for an admin")


class Holds:
    """Each `only` has a `workflow` and a `reason`. Where that is one of `ALARMS`, it may have `ATTRIBUTES` too."""

    def __init__(self, database: Database, workspace: str) -> None:
        self._database = database
        self._workspace = workspace

    def _chosen(self, only: Json, table: str = "") -> tuple[str, list[object]]:
        named = [name for name in ATTRIBUTES if name in only]
        clauses = [f"kind IN (SELECT id {_KINDS})", *(f"{name} = ?" for name in named)]
        arguments = [self._workspace, only["workflow"], only["reason"], *(only[name] for name in named)]
        return f"FROM {table or ('alarmed' if named else 'unfinished')} WHERE {' AND '.join(clauses)}", arguments

    def count(self, only: Json) -> int:
        chosen, arguments = self._chosen(only)
        is_narrowed = any(name in only for name in ATTRIBUTES)
        query = f"SELECT count(*) {chosen}" if is_narrowed else f"SELECT total(unfinished) {_KINDS}"
        return int(self._database.rows(query, arguments)[0][0])

    def entry(self, only: Json, *, latest: bool) -> Json | None:
        """The log entry of the last, or the first, of them to be held."""
        chosen, arguments = self._chosen(only)
        seq = f"SELECT seq {chosen} ORDER BY seq {'DESC' if latest else 'ASC'} LIMIT 1"
        rows = self._database.rows(f"SELECT body FROM log WHERE seq = ({seq})", arguments)
        return orjson.loads(rows[0][0]) if rows else None

    def stopped_parties(self, only: Json, limit: int) -> list[str]:
        chosen, arguments = self._chosen(only, "alarmed")
        query = f"SELECT DISTINCT party {chosen} AND needs_admin LIMIT ?"
        return [party for (party,) in self._database.rows(query, [*arguments, limit])]

    def goes_on_by_itself(self, only: Json) -> bool:
        """All of it."""
        return only["reason"] in BY_ITSELF and not (only["reason"] in ALARMS and self.stopped_parties(only, 1))
