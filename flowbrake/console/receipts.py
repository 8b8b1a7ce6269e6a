"""Which notifications were read, and which were mailed. Kept by their ids, which outlast a rebuilt history."""

from collections.abc import Callable, Iterable
from typing import Final

import orjson

from flowbrake.console.access import NO_WORKSPACE, Principal
from flowbrake.console.database import Database, now
from flowbrake.processors.model.port import Json

# The operator's mail about a workspace is queued under none.
_UNSENT_ABOUT: Final = """SELECT rowid, notification, unsent FROM mail WHERE workspace IN (?1, ?2)
    AND unsent IS NOT NULL AND json_extract(CAST(unsent AS TEXT), '$.workspace') = ?1"""


class Receipts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def mark_read(self, reader: Principal, notification_ids: Iterable[str]) -> None:
        marks = [(reader.workspace, f"{reader.id}/{each}", now()) for each in notification_ids]
        with self._database.transaction() as rows:
            rows.executemany("INSERT OR IGNORE INTO read VALUES (?, ?, ?)", marks)

    def unread(self, reader: Principal, notification_ids: list[str]) -> set[str]:
        """Each token has its own marks. One that names no token is from when they were shared, and counts for all."""
        statement = (
            "SELECT value FROM json_each(?) WHERE NOT EXISTS"
            " (SELECT 1 FROM read WHERE workspace = ? AND notification IN (value, ? || '/' || value))"
        )
        listed = orjson.dumps(notification_ids).decode()
        return {each for (each,) in self._database.query(statement, listed, reader.workspace, reader.id)}

    def queue_mail(self, workspace: str, address: str, notifications: Iterable[Json]) -> None:
        """Each is queued once, however often it is offered. The copy here outlasts the history's retention."""
        with self._database.transaction() as rows:
            rows.executemany(
                "INSERT OR IGNORE INTO mail VALUES (?, ?, ?, ?, ?)",
                [(workspace, address, each["id"], now(), orjson.dumps(each)) for each in notifications],
            )

    def unsent_mail(self, workspace: str, address: str) -> list[Json]:
        statement = (
            "SELECT unsent FROM mail WHERE workspace = ? AND address = ? AND unsent IS NOT NULL ORDER BY at, rowid"
        )
        return [orjson.loads(body) for (body,) in self._database.query(statement, workspace, address)]

    def mark_mailed(self, workspace: str, address: str, notification_id: str) -> None:
        with self._database.transaction() as rows:
            rows.execute(
                "UPDATE mail SET unsent = NULL WHERE workspace = ? AND address = ? AND notification = ?",
                (workspace, address, notification_id),
            )

    def forget(self, before: int) -> None:
        """Drops the receipts made before that time, but no mail that has yet to go."""
        with self._database.transaction() as rows:
            rows.execute("DELETE FROM read WHERE at < ?", (before,))
            rows.execute("DELETE FROM mail WHERE at < ? AND unsent IS NULL", (before,))

    def erase(
        self, workspace: str, notification_ids: list[str], until: int, sift: Callable[[Json], Json | None]
    ) -> None:
        """Drops these notifications' receipts, and any made by that time. `sift` says what may stay of unsent mail."""
        with self._database.transaction() as rows:
            gone = list(notification_ids)
            for row, id, body in rows.execute(_UNSENT_ABOUT, (workspace, NO_WORKSPACE)).fetchall():
                if kept := sift(orjson.loads(body)):
                    rows.execute("UPDATE mail SET unsent = ? WHERE rowid = ?", (orjson.dumps(kept), row))
                else:
                    rows.execute("DELETE FROM mail WHERE rowid = ?", (row,))
                    gone.append(id)
            for table in ("read", "mail"):
                rows.execute(
                    f"DELETE FROM {table} WHERE workspace = ?"
                    " AND (at < ? OR substr(notification, instr(notification, '/') + 1)"
                    " IN (SELECT value FROM json_each(?)))",
                    (workspace, until, orjson.dumps(gone).decode()),
                )

    def purge(self) -> bool:
        return self._database.purge()
