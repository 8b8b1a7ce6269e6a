"""The history's file: one writer, any number of readers, and the format version."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any, BinaryIO, Final

FORMAT_VERSION: Final = 1
ADDITIONS: Final = ("additions.sql", "name_index.sql", "holds.sql", "erasure.sql")
BUSY_SECONDS: Final = 30
READERS_AWAITED_MS: Final = 250
BLOCK_BITS: Final = 16
"""A block of the log is 65,536 sequence numbers: its share of each index is a few megabytes, and stays in cache."""


class UnusableHistory(Exception):
    """The file can't be opened as a history. The message says why."""


class Database:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._write_lock = threading.Lock()
        self._idle_readers: list[sqlite3.Connection] = []
        self._file: BinaryIO | None = None
        try:
            self._writer = self._connect()
            self._prepare()
        except sqlite3.Error as error:
            raise UnusableHistory(f"{path} can't be used as the console's history: {error}.") from error

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._path, isolation_level=None, check_same_thread=False, timeout=BUSY_SECONDS)

    def _prepare(self) -> None:
        (version,) = self._writer.execute("PRAGMA user_version").fetchone()
        if version not in (0, FORMAT_VERSION):
            self._writer.close()
            raise UnusableHistory(f"{self._path} has format {version}, and this Flowbrake reads {FORMAT_VERSION}.")
        # With no broker this file is the only copy, so each commit is synced.
        self._writer.executescript(
            "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "PRAGMA cache_size = -131072; PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON;"
            "PRAGMA wal_autocheckpoint = 8192; PRAGMA journal_size_limit = 268435456;"
        )
        if version == 0:
            schema = files(__package__).joinpath("schema.sql").read_text("utf-8")
            # Numbering starts at the clock, in microseconds. So a cursor from a file that was lost and rebuilt lies
            # before all of the new one: its holder reads some items again, and misses none.
            first = time.time_ns() // 1000
            self._writer.executescript(
                f"BEGIN; {schema} INSERT INTO counter VALUES ({first}); PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
            )
        additions = "".join(files(__package__).joinpath(name).read_text("utf-8") for name in ADDITIONS)
        self._writer.executescript(f"BEGIN; {additions} COMMIT;")

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, committed unless the block raises."""
        with self._write_lock, self._writer:
            self._writer.execute("BEGIN IMMEDIATE")
            yield self._writer

    @contextmanager
    def at_rest(self) -> Iterator[BinaryIO | None]:
        """The file itself, with every commit in it and no writer. None if a reader that takes long is in the way."""
        with self._write_lock, self._writer:
            self._writer.execute(f"PRAGMA busy_timeout = {READERS_AWAITED_MS}")
            self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            self._writer.execute(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")
            self._writer.execute("BEGIN IMMEDIATE")
            # It stays open, since closing any descriptor of a file ends this process's locks on it, SQLite's too.
            self._file = self._file or self._path.open("r+b", buffering=0)
            yield None if Path(f"{self._path.resolve()}-wal").stat().st_size else self._file
            self._writer.execute("PRAGMA shrink_memory")  # or a cached page would bring its old bytes back

    def _take_reader(self) -> sqlite3.Connection:
        try:
            return self._idle_readers.pop()
        except IndexError:
            reader = self._connect()
            reader.executescript("PRAGMA query_only = ON; PRAGMA temp_store = MEMORY;")
            return reader

    def rows(self, query: str, arguments: Sequence[object] = ()) -> list[Any]:
        reader = self._take_reader()
        try:
            return reader.execute(query, arguments).fetchall()
        finally:
            self._idle_readers.append(reader)

    @contextmanager
    def snapshot(self) -> Iterator["Snapshot"]:
        reader = self._take_reader()
        reader.execute("BEGIN")
        try:
            yield Snapshot(reader)
        finally:
            reader.rollback()
            self._idle_readers.append(reader)

    def close(self) -> None:
        with self._write_lock:
            while self._idle_readers:
                self._idle_readers.pop().close()
            self._writer.close()
            if self._file:
                self._file.close()


class Snapshot(Database):
    """Only for reading, by one thread at a time. Every read sees the file as the first of them did."""

    def __init__(self, reader: sqlite3.Connection) -> None:
        self._reader = reader

    def rows(self, query: str, arguments: Sequence[object] = ()) -> list[Any]:
        return self._reader.execute(query, arguments).fetchall()
