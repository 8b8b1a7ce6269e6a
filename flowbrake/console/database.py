"""The console's own SQLite file. Unlike the history, nothing in it can be rebuilt from the log."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Final

from flowbrake.console.errors import CannotServe
from flowbrake.streams.clocks import wall_clock

DEFAULT_FOLDER: Final = Path("flowbrake-data")
FILE_NAME: Final = "access.sqlite"
FORMAT_VERSION: Final = 1

_SCHEMA: Final = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS tokens (
    id TEXT PRIMARY KEY, workspace TEXT NOT NULL, role TEXT NOT NULL, grants TEXT NOT NULL, name TEXT NOT NULL,
    created INTEGER NOT NULL, hash BLOB NOT NULL UNIQUE, revoked INTEGER
);
CREATE TABLE IF NOT EXISTS sessions (hash BLOB PRIMARY KEY, token TEXT NOT NULL, expires INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS read (
    workspace TEXT NOT NULL, notification TEXT NOT NULL, at INTEGER NOT NULL, PRIMARY KEY (workspace, notification)
);
CREATE TABLE IF NOT EXISTS mail (
    workspace TEXT NOT NULL, address TEXT NOT NULL, notification TEXT NOT NULL, at INTEGER NOT NULL,
    unsent BLOB, PRIMARY KEY (workspace, address, notification)
);
CREATE INDEX IF NOT EXISTS unsent_mail ON mail (workspace, address, at) WHERE unsent IS NOT NULL;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""

# A table of their own, which a release that knows no such tokens never reads, and no workspace's name can reach.
_ADDITIONS: Final = """
CREATE TABLE IF NOT EXISTS platform_tokens (
    id TEXT PRIMARY KEY, workspace TEXT CHECK (workspace IS NULL), role TEXT NOT NULL, grants TEXT NOT NULL,
    name TEXT NOT NULL, created INTEGER NOT NULL, hash BLOB NOT NULL UNIQUE, revoked INTEGER
);
"""


class Database:
    """Safe to share between threads, and with another process: `flowbrake token` opens it while `serve` runs."""

    def __init__(self, folder: Path) -> None:
        path = folder / FILE_NAME
        self._lock = threading.Lock()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)
            self._connection = sqlite3.connect(path, timeout=10, check_same_thread=False)
            [(version,)] = self.query("PRAGMA user_version")
            if version == 0:
                self._connection.execute("PRAGMA journal_mode = WAL")
                self._connection.executescript(_SCHEMA)
            if version <= FORMAT_VERSION:
                self._connection.executescript(_ADDITIONS)
        except FileExistsError as error:
            raise CannotServe(f"The data folder {folder} is a file.") from error
        except OSError as error:
            raise CannotServe(f"The data folder {folder} can't be used: {error.strerror}.") from error
        except sqlite3.Error as error:
            raise CannotServe(f"{path} can't be opened: {error}.") from error
        if version > FORMAT_VERSION:
            self.close()
            raise CannotServe(
                f"{path} has format {version}, and this Flowbrake reads up to {FORMAT_VERSION}: upgrade Flowbrake."
            )

    def query(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._connection:
            yield self._connection

    def purge(self) -> bool:
        """Rewrites the file, which is small, without what was deleted. False if another process is in the way."""
        try:
            self.query("VACUUM")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            return False
        [(is_busy, _, _)] = self.query("PRAGMA wal_checkpoint(TRUNCATE)")
        return not is_busy

    def close(self) -> None:
        self._connection.close()


def now() -> int:
    return wall_clock()
