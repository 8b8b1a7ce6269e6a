"""What the core writes for a workload, found by running it in this process."""

import dataclasses
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

import orjson

from benchmarks.peers.core import install
from benchmarks.workloads import NO_VOLUME_LIMITS, Workload, partition_of
from flowbrake.processors.engine import Engine
from flowbrake.processors.model.port import Batch, Feed
from flowbrake.processors.tables.packs import PACKS_LETTER
from flowbrake.state.memory import MemoryStore
from flowbrake.state.overlay import encode
from flowbrake.state.pack_index import DIGESTS_LETTER
from flowbrake.streams.kafka.commit import Message
from flowbrake.streams.kafka.routing import route
from flowbrake.streams.kafka.topics import CHANGELOG

Messages = dict[tuple[str, int], list[Message]]
"""By topic, and by how many partitions past the input's own they go to."""

_FEED = Feed("regular", {"topic": "mutations", "partition": 0})
_RECORDED_BATCHES = 3
_SAMPLE_EVENTS = 4000


def record_batches(workload: Workload, partitions: int, batch_size: int) -> tuple[int, Messages]:
    """A few full batches of one partition, after its first: how many inputs they had, and their messages."""
    partition = partition_of(workload.workspaces[0], partitions)
    owned = [name for name in workload.workspaces if partition_of(name, partitions) == partition]
    local = dataclasses.replace(workload, workspaces=owned, policy=workload.policy | NO_VOLUME_LIMITS)
    _, *batches = _decide(local, batch_size, 1 + _RECORDED_BATCHES)
    messages: Messages = defaultdict(list)
    for batch in batches:
        messages[CHANGELOG, 0] += [(key, value, []) for key, value in batch.changes.items()]
        for (topic, target), routed in route(batch, partition, partitions).items():
            messages[topic, (target - partition) % partitions] += routed
    return batch_size * _RECORDED_BATCHES, dict(messages)


def rows_per_event(workload: Workload) -> float:
    """The new rows that each event leaves, once the counters exist."""
    first, second = _decide(dataclasses.replace(workload, workspaces=workload.workspaces[:1]), _SAMPLE_EVENTS, 2)
    before, after = (dict(unpacked(batch.changes.items())) for batch in (first, second))
    return len(after.keys() - before.keys()) / _SAMPLE_EVENTS


def bytes_per_event(workload: Workload) -> dict[bytes, float]:
    """By how much each table grows, while nothing expires."""
    local = dataclasses.replace(workload, workspaces=workload.workspaces[:1], policy=workload.policy | NO_VOLUME_LIMITS)
    first, second = _decide(local, _SAMPLE_EVENTS, 2)
    growth = table_bytes({**first.changes, **second.changes}.items()) - table_bytes(first.changes.items())
    return {letter: size / _SAMPLE_EVENTS for letter, size in growth.items()}


def table_bytes(rows: Iterable[tuple[bytes, bytes | None]]) -> Counter[bytes]:
    sizes: Counter[bytes] = Counter()
    for key, value in unpacked(rows):
        sizes[key[:1]] += len(key) + len(value)
    return sizes


def unpacked(stored: Iterable[tuple[bytes, bytes | None]]) -> Iterator[tuple[bytes, bytes]]:
    """The rows as the guards see them."""
    for key, value in stored:
        if value is not None and chr(key[0]) == PACKS_LETTER:
            yield from ((name.encode(), encode(row)) for name, row in orjson.loads(value))
        elif value is not None and chr(key[0]) != DIGESTS_LETTER:
            yield key, value


def _decide(workload: Workload, batch_size: int, batches: int) -> Iterator[Batch]:
    store, now = MemoryStore(), int(time.time() * 1000)
    engine = Engine(store)
    install(engine, store, workload.documents())
    events = workload.wave(0, 0, batch_size * batches)
    for start in range(0, len(events), batch_size):
        for position in range(start, start + batch_size):
            engine.handle(_FEED, position, now + position // 100, events[position].value)
        batch = engine.seal()
        store.write(batch.changes)
        engine.written(batch)
        yield batch
