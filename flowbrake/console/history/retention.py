"""Drops what is past retention, a slice at a time. Current facts and unfinished executions stay."""

import sqlite3
from typing import Final

from flowbrake.console.history.erasure.rows import expire_marks
from flowbrake.console.history.log import MAX_CURSOR
from flowbrake.processors.model.limits import DAY, HOUR, MINUTE
from flowbrake.streams.clocks import wall_clock

SLICE: Final = 5_000
"""Rows for each table in one transaction, during which nothing is folded."""
ROLLUPS_KEPT: Final = {MINUTE: 3 * HOUR, HOUR: 9 * DAY, DAY: 90 * DAY}
"""Counts name no record, so they stay as long as a chart can show them, whatever the log's retention."""
VERSIONS_KEPT: Final = 10
"""Of a workflow that exists, however old: as many as `workspace-facts` has, and a rollback may ask for."""
START: Final = (-(2**63), 0)


class Retention:
    def __init__(self) -> None:
        # How far this pass has got, as (time, seq), so that it steps over each unfinished execution once.
        self._reached = START

    def sweep(self, connection: sqlite3.Connection, before: int) -> bool:
        more = self._sweep_log(connection, before)
        for table in ("steps", "notifications", "answers"):
            old = f"SELECT rowid FROM {table} WHERE time < ? LIMIT {SLICE}"
            more |= connection.execute(f"DELETE FROM {table} WHERE rowid IN ({old})", (before,)).rowcount == SLICE
        if not more:
            self._reached = START
            _sweep_versions(connection, before)
            _sweep_counts(connection)
            expire_marks(connection)
        return more

    def _sweep_log(self, connection: sqlite3.Connection, before: int) -> bool:
        old = connection.execute(
            "SELECT time, seq FROM log WHERE (time, seq) > (?, ?) AND time < ? ORDER BY time, seq LIMIT ?",
            (*self._reached, before, SLICE),
        ).fetchall()
        connection.executemany(
            "DELETE FROM log WHERE seq = ?1 AND NOT EXISTS (SELECT 1 FROM unfinished WHERE seq = ?1)",
            [(seq,) for _, seq in old],
        )
        if old:
            self._reached = old[-1]
        return len(old) == SLICE


def _sweep_versions(connection: sqlite3.Connection, before: int) -> None:
    """An entry may name any version up to the moment of the next, whose own entry names it too, as what was changed."""
    connection.execute(
        """DELETE FROM versions AS v WHERE time < ?1 AND NOT EXISTS (
            SELECT 1 FROM facts WHERE workspace = v.workspace AND name = 'version' AND workflow = v.workflow
            AND value != 'null' AND v.version BETWEEN CAST(value AS INTEGER) - ?2 + 1 AND CAST(value AS INTEGER)
        ) AND NOT EXISTS (
            SELECT 1 FROM kinds WHERE workspace = v.workspace AND workflow = v.workflow
            AND (SELECT time FROM log WHERE kind = kinds.id ORDER BY seq LIMIT 1) <= coalesce((
                SELECT min(time) FROM versions WHERE workspace = v.workspace AND workflow = v.workflow
                AND version > v.version AND time >= v.time
            ), ?3)
        )""",
        (before, VERSIONS_KEPT, MAX_CURSOR),
    )


def _sweep_counts(connection: sqlite3.Connection) -> None:
    # Counts that a wrong clock dated in the future must not push today's out.
    query = "SELECT max(start) FROM rollups WHERE span = ? AND start <= ?"
    (newest,) = connection.execute(query, (MINUTE, wall_clock())).fetchone()
    if newest is None:
        return
    for span, kept in ROLLUPS_KEPT.items():
        connection.execute("DELETE FROM rollups WHERE span = ? AND start < ?", (span, newest - kept))
    # A cap's window is an hour, and the breaker's is a setting.
    connection.execute("DELETE FROM meters WHERE start < ? - iif(workflow = '', ?, ?)", (newest, DAY, 2 * HOUR))
