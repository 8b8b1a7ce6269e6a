"""One pass over a workspace's stored rows, for all its marks that have had none. It can be cut short and begun again.

Rows are read and judged with no lock, and only those that change are written, a page at a time.
"""

from collections.abc import Iterator, Mapping
from typing import Final

import orjson

from flowbrake.console.history.database import Database
from flowbrake.console.history.erasure import rows
from flowbrake.console.history.erasure.marks import COLUMNS, Mark, Marks
from flowbrake.console.history.log import Item, read_page
from flowbrake.processors.model.clock import parse_time
from flowbrake.processors.model.names import Name
from flowbrake.processors.model.port import Json

SLICE: Final = 1 << 14
"""Sequence numbers in one query. A reader that took long would keep the write-ahead log from being emptied."""
PAGE: Final = 1000
EXECUTIONS_AT_ONCE: Final = 100
MAX_NAMES_SOUGHT: Final = 16
"""Past this, it is quicker to hash every row than to look for each name in it."""

_ITS_ROWS: Final = {
    "log": "log INDEXED BY log_by_kind WHERE kind IN (SELECT id FROM kinds WHERE workspace = ?1)",
    "steps": "steps INDEXED BY steps_by_workspace WHERE workspace = ?1",
    "notifications": "notifications INDEXED BY notifications_by_workspace WHERE workspace = ?1",
}


def next_sweep(database: Database, names: Mapping[str, str]) -> "Sweep | None":
    """`names`, by digest, are any that the caller happens to know."""
    due = database.rows(
        "SELECT * FROM (SELECT workspace FROM marks WHERE NOT is_swept ORDER BY id LIMIT 1)"
        " UNION ALL SELECT workspace FROM erased_executions WHERE NOT is_swept LIMIT 1"
    )
    if not due:
        return None
    found = database.rows(f"SELECT {COLUMNS} FROM marks WHERE workspace = ? AND NOT is_swept", due[0])
    marks = Marks(due[0][0], map(Mark._make, found))
    marks.known.update((digest, name) for digest, name in names.items() if digest in marks.by_digest)
    return Sweep(database, marks)


class Sweep:
    def __init__(self, database: Database, marks: Marks) -> None:
        self.marks = marks
        self.removed_notifications: list[str] = []
        self._database = database

    def slices(self) -> Iterator[None]:
        """Does the work, yielding often. Newest first, where a name is likeliest to turn up."""
        workspace, end = self.marks.workspace, max((mark.seq for mark in self.marks.all), default=0)
        for table in _ITS_ROWS:
            last = end
            while last := self._database.rows(f"SELECT max(seq) FROM {table} WHERE seq <= ?", (last,))[0][0]:
                width = SLICE if self._sought() else PAGE
                page = self._read(table, last - width + 1, last)
                self._sift(table, page)
                last = page[-1].cursor - 1 if page else last - width
                yield
        query = "SELECT execution FROM erased_executions WHERE workspace = ? AND NOT is_swept LIMIT ?"
        while executions := [each for (each,) in self._database.rows(query, (workspace, EXECUTIONS_AT_ONCE))]:
            with self._database.writing() as connection:
                self.removed_notifications += rows.delete_executions(connection, workspace, executions)
                connection.execute("INSERT INTO unblanked DEFAULT VALUES")
            yield

    def finish(self) -> None:
        with self._database.writing() as connection:
            rows.redact_facts(connection, self.marks)
            if self.marks.deletions:
                rows.delete_unused_kinds(connection, self.marks.workspace)
            connection.executemany("UPDATE marks SET is_swept = 1 WHERE id = ?", [(it.id,) for it in self.marks.all])
            connection.execute("INSERT INTO unblanked DEFAULT VALUES")

    def _read(self, table: str, first: int, last: int) -> list[Item]:
        sought = self._sought()
        has_any = " OR ".join(f"instr(body, ?{number})" for number, _ in enumerate(sought, 4)) or "1"
        selection = (
            f"SELECT seq FROM {table} WHERE seq IN (SELECT seq FROM {_ITS_ROWS[table]} AND seq BETWEEN ?2 AND ?3)"
            f" AND ({has_any}) ORDER BY seq DESC LIMIT {PAGE}"
        )
        return read_page(self._database, table, selection, [self.marks.workspace, first, last, *sought], 0).items

    def _sought(self) -> list[bytes]:
        """Once every name has turned up, SQLite can pass over the rows that have none."""
        marks = self.marks
        if marks.deletions or not len(marks.by_digest) == len(marks.known) <= MAX_NAMES_SOUGHT:
            return []
        # A name that isn't distinctive counts only at the end of a text.
        return [orjson.dumps(text)[1 : -1 if Name("", text).is_distinctive else None] for text in marks.known.values()]

    def _sift(self, table: str, page: list[Item]) -> None:
        removed: list[tuple[Json, int, int]] = []
        redacted: list[tuple[int, Json, Json]] = []
        for item in (item for item in page if self.marks.may_touch(item.body)):
            event = item.event
            time = parse_time(event["time"])
            if (kept := self.marks.sift(event, time, item.cursor)) is None:
                removed.append((event, time, item.cursor))
            elif kept is not event:
                redacted.append((item.cursor, event, kept))
        if not (removed or redacted):
            return
        with self._database.writing() as connection:
            rows.note_removed(connection, self.marks, removed)
            rows.delete(connection, [seq for _, _, seq in removed])
            for change in redacted:
                rows.rewrite(connection, table, *change)
        if table == "notifications":
            self.removed_notifications += [str(event.get("id")) for event, _, _ in removed]
