"""Which notifications were read, and which were mailed. Kept by their ids, which outlast a rebuilt history."""

from collections.abc import Callable, Iterable

import orjson

from flowbrake.console.access import Principal
from flowbrake.console.database import Database, now
from flowbrake.processors.model.port import Json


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
            queued = "SELECT notification, unsent FROM mail WHERE workspace = ? AND unsent IS NOT NULL"
            kept = {each: sift(orjson.loads(body)) for each, body in rows.execute(queued, (workspace,))}
            rows.executemany(
                "UPDATE mail SET unsent = ? WHERE workspace = ? AND notification = ? AND unsent IS NOT NULL",
                [(orjson.dumps(body), workspace, each) for each, body in kept.items() if body],
            )
            gone = [*notification_ids, *(each for each, body in kept.items() if not body)]
            for table in ("read", "mail"):
                rows.execute(
                    f"DELETE FROM {table} WHERE workspace = ?"
                    " AND (at < ? OR substr(notification, instr(notification, '/') + 1)"
                    " IN (SELECT value FROM json_each(?)))",
                    (workspace, until, orjson.dumps(gone).decode()),
                )

    def purge(self) -> bool:
        return self._database.purge()
