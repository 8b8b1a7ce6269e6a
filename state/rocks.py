"""A store in a RocksDB folder."""

import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, Final, cast

import rocksdict

from flowbrake.state.key_filters import KeyFilters
from flowbrake.state.pack_index import PackIndex
from flowbrake.state.purge import PURGED_KEY, Purger
from flowbrake.state.store import FORMAT_KEY, FORMAT_VERSION, Changes, StoreError, require_readable

MIB: Final = 1 << 20
BLOCK_CACHE_BYTES: Final = 64 * MIB
WRITE_BUFFER_BYTES: Final = 8 * MIB
# A write may read one slice of keys for a filter: for so long, and past so many deleted ones at a stretch.
KEY_READING_SECONDS: Final = 0.002
MOST_SKIPPED_KEYS: Final = 10_000


@cache
def _block_cache() -> rocksdict.Cache:
    """One for the process, so that memory doesn't grow with the partitions that a worker owns."""
    return rocksdict.Cache(BLOCK_CACHE_BYTES)


def _options() -> rocksdict.Options:
    # Most reads ask for a row that isn't there, so both the files and the write buffer have Bloom filters.
    table = rocksdict.BlockBasedOptions()
    table.set_block_cache(_block_cache())
    table.set_bloom_filter(10, False)
    options = rocksdict.Options(raw_mode=True)
    options.create_if_missing(True)
    options.set_block_based_table_factory(table)
    options.set_memtable_prefix_bloom_ratio(0.0125)
    options.set_memtable_whole_key_filtering(True)
    options.set_write_buffer_size(WRITE_BUFFER_BYTES)
    options.set_compression_type(rocksdict.DBCompressionType.lz4())
    options.set_keep_log_file_num(2)
    # The manifest has the first and last key of each file. At this size each change begins a new one.
    options.set_max_manifest_file_size(1)
    return options


class RocksStore:
    """With `journal=False` a crash loses the latest writes, each one whole: for a store that a changelog refills."""

    def __init__(self, folder: Path, *, journal: bool = True) -> None:
        self.folder = folder
        self._journal = journal
        self.pack_index = PackIndex(self.get, self.scan)
        self._filters = KeyFilters(self._some_keys)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._db = rocksdict.Rdict(str(folder), _options())
        except Exception as error:  # rocksdict raises nothing narrower
            if "lock" in str(error).lower().replace("block", ""):  # nor has it any code, so only the text tells
                raise StoreError(f"The data folder {folder} is locked: another process is using it.") from error
            raise StoreError(f"The data folder {folder} can't be opened: {error}") from error
        self._get = self._db.get
        try:
            self._stamp_format()
            self._purger = Purger(self._db, folder, int(self.get(PURGED_KEY) or 0))
        except StoreError:
            self._db.close()
            raise

    def _stamp_format(self) -> None:
        """An earlier format needs no rewriting: each adds kinds of row, and reads those before."""
        version = int(self.get(FORMAT_KEY) or 0)
        require_readable(version, f"The data folder {self.folder}")
        if version < FORMAT_VERSION:
            self.write({FORMAT_KEY: b"%d" % FORMAT_VERSION}, sync=True)

    def get(self, key: bytes) -> bytes | None:
        if not self._filters.may_have(key):
            return None
        try:
            value = cast("bytes | None", self._get(key))
        except Exception as error:
            raise self._failed("read", error) from error
        if value is None:
            self._filters.note_vain_read(key)
        return value

    def scan(self, start: bytes, end: bytes) -> Iterator[tuple[bytes, bytes]]:
        # The bound keeps a seek from wading through deleted rows beyond the range.
        bounds = rocksdict.ReadOptions()
        bounds.set_iterate_upper_bound(end)
        try:
            cursor = self._db.iter(bounds)
            cursor.seek(start)
            while cursor.valid() and (key := cursor.key()) < end:
                yield key, cursor.value()
                cursor.next()
            cursor.status()
        except Exception as error:
            raise self._failed("read", error) from error

    def _some_keys(self, start: bytes, end: bytes) -> tuple[list[bytes], bool] | None:
        bounds = rocksdict.ReadOptions()
        bounds.set_iterate_upper_bound(end)
        bounds.set_max_skippable_internal_keys(MOST_SKIPPED_KEYS)
        keys: list[bytes] = []
        deadline = time.perf_counter() + KEY_READING_SECONDS
        try:
            cursor = self._db.iter(bounds)
            cursor.seek(start)
            while cursor.valid() and (key := cursor.key()) < end:
                if keys and time.perf_counter() > deadline:
                    return keys, True
                keys.append(key)
                cursor.next()
            cursor.status()
        except Exception:  # too many deleted rows, or a fault that a read of that row will report
            return None
        return keys, False

    def write(self, changes: Changes, *, sync: bool = False) -> None:
        self.pack_index.follow(changes)
        self._filters.follow(changes)
        batch = rocksdict.WriteBatch(raw_mode=True)
        for key, value in changes.items():
            if value is None:
                batch.delete(key)
            else:
                batch.put(key, value)
        options: Any = rocksdict.WriteOptions()  # its stub has a setter as a method
        options.sync = sync
        options.disable_wal = not (self._journal or sync)
        try:
            self._db.write(batch, options)
        except Exception as error:
            raise self._failed("written", error) from error

    def purge(self, erasures: int) -> None:
        self._purger.ask(erasures)

    def finish_purge(self) -> None:
        """Otherwise `close` leaves one that is under way to the next opening."""
        self._purger.finish()

    def close(self) -> None:
        self._purger.stop()
        try:
            self._db.close()
        except Exception as error:
            raise self._failed("closed", error) from error

    def _failed(self, verb: str, error: Exception) -> StoreError:
        return StoreError(f"The data folder {self.folder} can't be {verb}: {error}")
