"""Flowbrake's core for a framework that hands over one message at a time and has a store of its own."""

import gc
import time
from collections.abc import Callable, Iterable, Iterator

from flowbrake.processors.engine import Engine
from flowbrake.processors.model.port import Feed, Json, Output
from flowbrake.processors.workspaces.partition import PARTITION
from flowbrake.state.memory import MemoryStore
from flowbrake.state.store import Changes, Store

_FEED = Feed("regular", {"topic": "mutations"})
_CLOCK_ROW = PARTITION.key("").encode()


def install(engine: Engine, store: Store, documents: Iterable[Json]) -> None:
    now = int(time.time() * 1000)
    for document in documents:
        engine.install(document["workspace"], document["policy"] or None, document["workflows"], now)
    batch = engine.seal()
    store.write(batch.changes)
    engine.written(batch)


class _FrameworkStore:
    """Point reads go to the framework's store. It can't scan, so the definitions stay in memory."""

    def __init__(self) -> None:
        self._definitions = MemoryStore()
        self.read: Callable[[bytes], bytes | None] = lambda key: None
        self.pack_index = self._definitions.pack_index

    def get(self, key: bytes) -> bytes | None:
        return self.read(key) or self._definitions.get(key)

    def scan(self, start: bytes, end: bytes) -> Iterator[tuple[bytes, bytes]]:
        return self._definitions.scan(start, end)

    def write(self, changes: Changes, *, sync: bool = False) -> None:
        self._definitions.write(changes)

    def close(self) -> None:
        self._definitions.close()


class Core:
    """It is spared the index of what expires and the partition's own row, which suit a batch and not one message."""

    def __init__(self, documents: Iterable[Json]) -> None:
        self._store = _FrameworkStore()
        self._engine = Engine(self._store, sweeps=False)
        install(self._engine, self._store, documents)
        gc.freeze()

    def decide(
        self, value: bytes, offset: int, at: int, read: Callable[[bytes], bytes | None]
    ) -> tuple[Changes, list[Output]]:
        """The caller writes the changed rows before the next message."""
        self._store.read = read
        self._engine.handle(_FEED, offset, at, value)
        if not self._engine.has_changes:
            return {}, []
        batch = self._engine.seal()
        self._engine.written(batch)
        batch.changes.pop(_CLOCK_ROW, None)
        return batch.changes, batch.outputs
