"""Counts each execution once: under what last became of it, in the minute when it did."""

import sqlite3
from typing import Final

import orjson

from flowbrake.console.history.rollups import RAN, Tally
from flowbrake.processors.executions.states import PARKED
from flowbrake.processors.model.limits import MINUTE

Key = tuple[str, str, bool]
"""An execution, its workspace, and whether it runs in shadow."""

_FIND: Final = "SELECT f.* FROM json_each(?) AS id CROSS JOIN fates AS f ON f.execution = id.value"


class Fates:
    """One batch's changes. `executions` are those that it may have met before."""

    def __init__(self, connection: sqlite3.Connection, tally: Tally, executions: list[object]) -> None:
        self._connection = connection
        self._tally = tally
        rows = connection.execute(_FIND, (orjson.dumps(executions).decode(),))
        self._stored: dict[Key, tuple[str, int]] = {(row[0], row[1], bool(row[2])): row[3:] for row in rows}
        self._now = dict(self._stored)

    def note(self, key: Key, workflow: str, time: int, status: str, reason: str) -> None:
        _, workspace, is_shadow = key
        fate = (f"{status}/{reason}" if reason else RAN, time - time % MINUTE)
        before = self._now.pop(key, None)
        if before is not None and before[0] == fate[0]:
            fate = before
        else:
            self._tally.count(workspace, workflow, fate, 1, is_shadow=is_shadow)
            if before is not None:
                self._tally.count(workspace, workflow, before, -1, is_shadow=is_shadow)
        if status in PARKED:
            self._now[key] = fate

    def flush(self) -> None:
        ended = [key for key in self._stored if key not in self._now]
        self._connection.executemany("DELETE FROM fates WHERE (execution, workspace, is_shadow) = (?, ?, ?)", ended)
        changed = [(*key, *fate) for key, fate in self._now.items() if self._stored.get(key) != fate]
        self._connection.executemany("REPLACE INTO fates VALUES (?, ?, ?, ?, ?)", changed)
