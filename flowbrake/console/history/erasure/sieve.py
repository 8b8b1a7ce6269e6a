"""Takes the marks from a batch as it is folded, and keeps out what arrives after a mark but is from before it."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Final

import orjson

from flowbrake.console.history.erasure import rows
from flowbrake.console.history.erasure.marks import COLUMNS, WHOLE_WORKSPACE, Mark, Marks, execution_of
from flowbrake.console.history.fold import FACTS, TOPICS, Record
from flowbrake.console.history.rollups import RESULT_FAILED
from flowbrake.processors.model.clock import format_time, parse_time
from flowbrake.processors.model.names import ERASED
from flowbrake.processors.model.port import LOG, Json
from flowbrake.streams.clocks import wall_clock

RECORD_ERASED, WORKSPACE_DELETED = "record.erased", "workspace.deleted"

# Tests of the bytes, which spare nearly every record a second parsing. Inside JSON text a quote would be escaped.
_IS_TELLING: Final = re.compile(rb'"type": ?"(?:record\.erased|workspace\.deleted|result\.failed)"').search
_HEAD_BYTES: Final = 200  # only an id comes before the type
_SECOND: Final = re.compile(rb'"time": ?"(.{19})').search


def sieved(connection: sqlite3.Connection, records: Iterable[Record]) -> Iterator[list[Record]]:
    """The batch in parts. Fold each before asking for the next: a mark must know which rows came before it."""
    sieve = Sieve(connection)
    part: list[Record] = []
    positions: dict[str, int] = dict(connection.execute("SELECT source, next FROM positions"))
    for record in records:
        source, offset, topic, value = record
        if value is not None and topic in TOPICS and offset >= positions.get(source, 0):
            is_telling = topic in (LOG, FACTS) and _IS_TELLING(value, 0, _HEAD_BYTES)
            if (is_telling or sieve.may_be_older(value)) and (opened := _open(value)):
                event, time = opened
                is_mark = is_telling and event["type"] in (RECORD_ERASED, WORKSPACE_DELETED)
                if is_mark:
                    yield part
                    part = []
                    _note_mark(connection, source, event, time)
                    sieve = Sieve(connection)
                kept = sieve.sift(source, event, time, value)
                if kept is not event:
                    record = record._replace(value=None if kept is None else orjson.dumps(kept))
        part.append(record)
    yield part


class Sieve:
    """Good until the next mark, or the end of the transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        (latest,) = connection.execute("SELECT max(unshifted) FROM marks").fetchone()
        self._last_second = b"" if latest is None else format_time(latest).encode()[:19]
        self._ahead: dict[tuple[str, str], Marks] = {}

    def may_be_older(self, value: bytes) -> bool:
        return bool(self._last_second and (second := _SECOND(value)) and second[1] <= self._last_second)

    def sift(self, source: str, event: Json, time: int, body: bytes) -> Json | None:
        workspace, execution = event["workspace"], execution_of(event)
        marks = self._marks_ahead_of(source, workspace)
        # A host may report the failure of an erased execution's step at any time.
        if execution and (marks.all or event["type"] == RESULT_FAILED) and event.get("subject") != ERASED:
            query = "SELECT 1 FROM erased_executions WHERE workspace = ? AND execution = ?"
            if self._connection.execute(query, (workspace, execution)).fetchone():
                return None
        kept = marks.sift(event, time) if marks.may_touch(body) else event
        if kept is None:
            rows.note_removed(self._connection, marks, [(event, time, None)])
        return kept

    def _marks_ahead_of(self, source: str, workspace: str) -> Marks:
        """A source keeps its order, so what it brings after a mark is new, even within the same millisecond."""
        if (source, workspace) not in self._ahead:
            query = f"SELECT {COLUMNS} FROM marks WHERE workspace = ? AND NOT instr(passed, json_quote(?))"
            found = self._connection.execute(query, (workspace, source))
            self._ahead[source, workspace] = Marks(workspace, map(Mark._make, found))
        return self._ahead[source, workspace]


def _open(value: bytes) -> tuple[Json, int] | None:
    """None for a message that the engine didn't write, which the fold reports."""
    try:
        event = orjson.loads(value)
        if isinstance(event["workspace"], str) and isinstance(event["type"], str) and isinstance(event["data"], dict):
            return event, parse_time(event["time"])
    except (ValueError, TypeError, KeyError):
        pass
    return None


def _note_mark(connection: sqlite3.Connection, source: str, event: Json, time: int) -> None:
    workspace, entry, data = event["workspace"], str(event.get("id")), event["data"]
    again = "UPDATE marks SET passed = passed || json_quote(?) WHERE workspace = ? AND entry = ?"
    if connection.execute(again, (source, workspace, entry)).rowcount:
        return
    is_deletion = event["type"] == WORKSPACE_DELETED
    name = (WHOLE_WORKSPACE, "", 0) if is_deletion else (data.get("by"), data.get("digest"), data.get("length"))
    serial, set_back = data.get("serial"), data.get("clock_set_back", 0)
    is_well_formed = [type(each) for each in (*name, serial, set_back)] == [str, str, int, int, int]
    if not is_well_formed or not (is_deletion or name[0] in ("subject", "party")):
        return
    connection.execute(
        "INSERT INTO marks (workspace, entry, role, digest, length, serial, time, unshifted, seq, seen, passed)"
        " SELECT ?, ?, ?, ?, ?, ?, ?, ?, last, ?, json_quote(?) FROM counter",
        (workspace, entry, *name, serial, time, time + set_back, wall_clock(), source),
    )
    later = "SELECT 1 FROM marks WHERE workspace = ? AND role = ? AND unshifted > ?"
    if is_deletion and not connection.execute(later, (workspace, WHOLE_WORKSPACE, time + set_back)).fetchone():
        rows.delete_summaries(connection, workspace, time + set_back)
