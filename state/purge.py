"""Rids a RocksDB folder of deleted rows, which would otherwise stay in its files for as long as nothing rewrites those.

It has a thread of its own, and RocksDB lets reads and writes go on meanwhile. The count of erasures that it has covered
is stored last, so a purge that was cut short is begun again.
"""

import logging
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Final

import rocksdict

from flowbrake.state.store import RESERVED

logger = logging.getLogger(__name__)

PURGED_KEY: Final = RESERVED + b"purged"
REST: Final = 9
"""Times as long as a purge took, so that erasures in a row share the next, and purges take a tenth of the time."""
RETRY_SECONDS: Final = 10
_ONE_AT_A_TIME: Final = threading.Lock()
"""For all the partitions of a worker."""


class Purger:
    def __init__(self, db: rocksdict.Rdict, folder: Path, done: int) -> None:
        self._db, self._folder = db, folder
        self._done = self._wanted = done
        self._asked, self._stopping = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None

    def ask(self, erasures: int) -> None:
        if erasures > self._wanted:
            self._wanted = erasures
            self._asked.set()
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="purge", daemon=True)
                self._thread.start()

    def stop(self) -> None:
        """Waits for one range at most."""
        self._stopping.set()
        self._asked.set()
        if self._thread is not None:
            self._thread.join()

    def finish(self) -> None:
        self.stop()
        self._stopping.clear()
        if self._done < self._wanted:
            self._try()

    def _run(self) -> None:
        while self._asked.wait() and not self._stopping.is_set():
            self._asked.clear()
            while self._done < self._wanted and not self._stopping.is_set():
                self._stopping.wait(self._try())
            if self._stopping.is_set():
                return

    def _try(self) -> float:
        """Gives the seconds to rest."""
        erasures, began = self._wanted, time.monotonic()
        try:
            if self._purge(erasures):
                self._done = erasures
                logger.info("%s was cleared of erased data in %.1f s.", self._folder, time.monotonic() - began)
        except Exception as error:  # rocksdict raises nothing narrower
            logger.error("%s still has erased data, and another try follows: %s", self._folder, error)
            return RETRY_SECONDS
        return REST * (time.monotonic() - began)

    def _purge(self, erasures: int) -> bool:
        self._db.flush()  # which ends the journal too
        old = list(self._folder.glob("*.sst"))
        options = rocksdict.CompactOptions()
        options.set_bottommost_level_compaction(rocksdict.BottommostLevelCompaction.force_optimized())
        for start, end in self._ranges():
            while not _ONE_AT_A_TIME.acquire(timeout=0.1):
                if self._stopping.is_set():
                    return False
            try:
                if self._stopping.is_set():
                    return False
                self._db.compact_range(start, end, options)
            finally:
                _ONE_AT_A_TIME.release()
        self._db.put(PURGED_KEY, b"%d" % self._done)
        self._db.flush()  # one more change, so that the manifest is written without the old files' keys
        # A compaction that fails, as on a full disk, says nothing.
        if left := [file.name for file in old if file.exists()]:
            raise OSError(f"{left[0]} was not rewritten")
        for log in self._folder.glob("LOG*"):  # it names the ranges, in hexadecimal
            os.truncate(log, 0)
        self._db.put(PURGED_KEY, b"%d" % erasures)
        self._db.flush()
        return True

    def _ranges(self) -> Iterator[tuple[bytes | None, bytes | None]]:
        """All keys, cut where the files of the last level end, so that each range takes about a second."""
        files = self._db.live_files()
        last_level = max((file["level"] for file in files), default=0)
        start = None
        for end in sorted(file["end_key"] for file in files if file["level"] == last_level > 0)[:-1]:
            yield start, end
            start = end + b"\0"
        yield start, None
