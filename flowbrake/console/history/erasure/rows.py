"""The changes to tables that an erasure makes. Tables are told by their columns, so that a new one isn't missed."""

import sqlite3
from collections.abc import Iterable
from typing import Final

import orjson

from flowbrake.console.history.erasure.marks import Marks, execution_of
from flowbrake.console.history.log import BLOCKS, MAX_CURSOR
from flowbrake.console.history.traces import STEPS_OF_EXECUTION
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.names import ERASED
from flowbrake.processors.model.port import Json
from flowbrake.streams.clocks import wall_clock

MARKS_KEPT: Final = 35 * DAY
"""From when one was seen. By then no topic has anything older for this history to meet."""
_OWN: Final = frozenset({"marks", "erased_executions"})
_FOLLOWING_ROWS: Final = frozenset({"kinds", "piles", "names"})
"""They go once the rows that they stand for have gone."""


def _tables(connection: sqlite3.Connection) -> dict[str, set[str]]:
    query = """SELECT t.name, group_concat(c.name) FROM sqlite_schema AS t, pragma_table_info(t.name) AS c
        WHERE t.type = 'table' GROUP BY 1"""
    return {table: set(columns.split(",")) for table, columns in connection.execute(query) if table not in _OWN}


def delete(connection: sqlite3.Connection, seqs: Iterable[int]) -> None:
    """Outputs, and what other tables keep under their numbers. No two outputs share one."""
    chosen = orjson.dumps(list(seqs)).decode()
    for table, columns in _tables(connection).items():
        if "seq" in columns:
            connection.execute(f"DELETE FROM {table} WHERE seq IN (SELECT value FROM json_each(?))", (chosen,))


def rewrite(connection: sqlite3.Connection, table: str, seq: int, old: Json, new: Json) -> None:
    body = orjson.dumps(new)
    connection.execute(f"UPDATE {table} SET body = ? WHERE seq = ?", (body, seq))
    if old["type"].startswith("command."):
        keys = [event["data"].get(key) or "" for event in (new, old) for key in ("command", "initiated_by")]
        connection.execute(
            "UPDATE OR REPLACE answers SET command = ?, source = ?, body = ?5 WHERE command = ?3 AND source = ?4"
            " AND workspace = ?6 AND json_extract(CAST(body AS TEXT), '$.id') = ?7",
            (*keys, body, old["workspace"], old.get("id")),
        )


def note_removed(connection: sqlite3.Connection, marks: Marks, removed: Iterable[tuple[Json, int, int | None]]) -> None:
    """Of these (event, time, seq), an execution's own entry shows that the rest of that execution must go too."""
    executions = {
        execution_of(event)
        for event, time, seq in removed
        if event["type"].startswith("execution.")
        and not any(it.comes_after(event, time, seq) for it in marks.deletions)
    }
    connection.executemany(
        "INSERT OR IGNORE INTO erased_executions (workspace, execution, seen) VALUES (?, ?, ?)",
        [(marks.workspace, execution, wall_clock()) for execution in executions],
    )


def delete_executions(connection: sqlite3.Connection, workspace: str, executions: list[str]) -> list[str]:
    """All but the entry that says that one was canceled, and names nobody. Gives the ids of their notifications."""
    chosen = orjson.dumps(executions).decode()
    found = connection.execute(
        f"SELECT seq FROM log INDEXED BY log_by_execution WHERE block IN {BLOCKS} AND subject IS NOT ?5"
        " AND execution IN (SELECT value FROM json_each(?4)) AND (SELECT workspace FROM kinds WHERE id = kind) = ?3",
        (0, MAX_CURSOR, workspace, chosen, ERASED),
    ).fetchall()
    for execution in executions:
        found += connection.execute(STEPS_OF_EXECUTION, (workspace, execution))
    notifications = connection.execute(
        "SELECT seq, json_extract(CAST(body AS TEXT), '$.id') FROM notifications WHERE workspace = ?"
        " AND json_extract(CAST(body AS TEXT), '$.data.execution') IN (SELECT value FROM json_each(?))",
        (workspace, chosen),
    ).fetchall()
    delete(connection, [row[0] for row in found + notifications])
    among = "workspace = ? AND execution IN (SELECT value FROM json_each(?))"
    for table, columns in _tables(connection).items():
        if {"workspace", "execution"} <= columns and "seq" not in columns:
            connection.execute(f"DELETE FROM {table} WHERE {among}", (workspace, chosen))
    connection.execute(f"UPDATE erased_executions SET is_swept = 1 WHERE {among}", (workspace, chosen))
    return [notification for _, notification in notifications]


def redact_facts(connection: sqlite3.Connection, marks: Marks) -> None:
    """Why a workflow was paused, and who stopped or published. These outlast their entries."""
    for table, column, is_json in (("facts", "value", True), ("versions", "author", False)):
        which = "name IN ('pause', 'stop')" if is_json else "author NOT NULL"
        query = f"SELECT rowid, time, {column} FROM {table} WHERE workspace = ? AND {which}"
        for row, time, stored in connection.execute(query, (marks.workspace,)).fetchall():
            value = kept = orjson.loads(stored) if is_json else stored
            for mark, name in marks.names_in(value):
                kept = name.redact(kept) if time <= mark.unshifted else kept
            if kept != value:
                text = orjson.dumps(kept).decode() if is_json else kept
                connection.execute(f"UPDATE {table} SET {column} = ? WHERE rowid = ?", (text, row))


def delete_summaries(connection: sqlite3.Connection, workspace: str, until: int) -> None:
    """A deleted workspace's definitions, counts and answers. At once, before a new one of that name adds to them."""
    for table, columns in _tables(connection).items():
        if "workspace" in columns and "seq" not in columns and table not in _FOLLOWING_ROWS:
            when = next((column for column in ("time", "start", "minute") if column in columns), "0")
            connection.execute(f"DELETE FROM {table} WHERE workspace = ? AND {when} <= ?", (workspace, until))


def delete_unused_kinds(connection: sqlite3.Connection, workspace: str) -> None:
    unused = "DELETE FROM kinds WHERE workspace = ? AND NOT EXISTS (SELECT 1 FROM log WHERE kind = kinds.id)"
    connection.execute(unused, (workspace,))
    connection.execute("DELETE FROM piles WHERE workspace = ? AND executions = 0", (workspace,))


def expire_marks(connection: sqlite3.Connection) -> None:
    for table in _OWN:
        connection.execute(f"DELETE FROM {table} WHERE is_swept AND seen < ?", (wall_clock() - MARKS_KEPT,))
