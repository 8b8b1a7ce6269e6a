"""Held work as `held.release` and `held.discard` pick it out, and which of it waits for an admin."""

from typing import Final

import orjson

from flowbrake.console.history.database import Database
from flowbrake.processors.executions.reasons import Hold
from flowbrake.processors.language import NOTICES, REASONS
from flowbrake.processors.model.port import Json

BY_ITSELF: Final = frozenset(name for name, hold in REASONS.items() if isinstance(hold, Hold) and hold.by_itself)
ALARMS: Final = frozenset(name for name, hold in REASONS.items() if hold.remedy == "held.release" and name in NOTICES)
"""Reasons with a notification of their own."""
ATTRIBUTES: Final = ("party", "subject", "conversation", "event_source")

_KINDS: Final = "FROM kinds WHERE workspace = ? AND workflow = ? AND reason = ? AND unfinished > 0"


class Holds:
    """Each `only` has a `workflow` and a `reason`. Where that is one of `ALARMS`, it may have `ATTRIBUTES` too."""

    def __init__(self, database: Database, workspace: str) -> None:
        self._database = database
        self._workspace = workspace

    def _chosen(self, only: Json) -> tuple[str, list[object]]:
        named = [name for name in ATTRIBUTES if name in only]
        clauses = [f"kind IN (SELECT id {_KINDS})", *(f"{name} = ?" for name in named)]
        arguments = [self._workspace, only["workflow"], only["reason"], *(only[name] for name in named)]
        return f"FROM {'alarmed' if named else 'unfinished'} WHERE {' AND '.join(clauses)}", arguments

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
