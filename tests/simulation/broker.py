"""What lies beneath a worker, simulated: a transactional log that compacts, a disk that forgets, and a fuse."""

from collections import Counter, defaultdict
from typing import NamedTuple

from flowbrake.state.memory import MemoryStore
from flowbrake.state.store import FORMAT_VERSION
from flowbrake.streams.kafka import changelog
from flowbrake.streams.kafka.records import Fetched
from flowbrake.streams.kafka.topics import CHANGELOG

STEPS = ("begin", "send", "send_offsets", "commit", "write")
REFUSED_SEND = "on a refused send"
CRASH_POINTS = (*(f"{side} {step}" for step in STEPS for side in ("before", "after")), REFUSED_SEND)


class Crash(Exception):
    pass


class Fuse:
    """Ends the process at a chosen point. Whatever that process tries afterwards fails too."""

    def __init__(self):
        self.point, self.passes, self.blown = None, 0, False

    def is_at(self, point):
        self.passes -= point == self.point
        return point == self.point and self.passes == -1

    def reach(self, point):
        self.blown = self.blown or self.is_at(point)
        if self.blown:
            raise Crash


class Record(NamedTuple):
    offset: int
    key: bytes
    value: bytes | None
    headers: list
    at: int


class RecordBatch(NamedTuple):
    content: list
    at: int
    size: int = 1

    def records(self):
        return self.content


class Broker:
    """What a `read_committed` reader sees. Aborted records and markers only leave gaps in the offsets.

    A place is a topic and a partition.
    """

    def __init__(self, chance):
        self.now = 0
        self.records = defaultdict(list)
        self.ends = Counter()
        self.group_offsets = defaultdict(dict)
        self.transactions = defaultdict(list)  # that each partition's owners have committed
        self._chance = chance

    def number(self, place, messages):
        records = [Record(offset, *message, self.now) for offset, message in enumerate(messages, self.ends[place])]
        self.ends[place] += len(records)
        return records

    def append(self, place, key, value):
        self.records[place] += self.number(place, [(key, value, [])])
        return self.ends[place] - 1

    def barrier(self, partition):
        return self.append((CHANGELOG, partition), *changelog.barrier_of(FORMAT_VERSION))

    def compact(self, partition):
        """Of the records up to some offset, keeps the last of each key, unless that is a tombstone."""
        records = self.records[CHANGELOG, partition]
        cut = self._chance.randint(0, len(records))
        last = {record.key: record for record in records[:cut]}
        records[:cut] = sorted(record for record in last.values() if record.value is not None)

    def fetch(self, place, offset, most):
        """Each record is a batch, with its own time."""
        found, next_offset = self._from(place, offset, most)
        return Fetched([RecordBatch([record], record.at) for record in found], next_offset, self.ends[place])

    def changelog_reader(self, partition):
        async def read(offset):
            """A fetch may end anywhere, also inside a transaction."""
            found, next_offset = self._from((CHANGELOG, partition), offset, self._chance.randint(5, 300))
            return Fetched([RecordBatch(found, 0)] if found else [], next_offset, self.ends[CHANGELOG, partition])

        return read

    def _from(self, place, offset, most):
        rest = [record for record in self.records[place] if record.offset >= offset]
        if len(rest) <= most:
            return rest, self.ends[place]
        return rest[:most], rest[most - 1].offset + 1 if most else offset


class Producer:
    """Like aiokafka's, it will commit the rest of a transaction of which one send was refused."""

    def __init__(self, broker, partition, fuse):
        self._broker, self._partition, self._fuse = broker, partition, fuse
        self._sent = self._offsets = None

    async def begin(self):
        self._fuse.reach("before begin")
        self._sent, self._offsets = [], {}
        self._fuse.reach("after begin")

    async def send(self, topic, partition, messages):
        self._fuse.reach("before send")
        if self._fuse.is_at(REFUSED_SEND):
            raise Crash
        records = self._broker.number((topic, partition), messages)
        self._sent.append(((topic, partition), records))
        self._fuse.reach("after send")
        return records[0].offset

    async def send_offsets(self, offsets):
        self._fuse.reach("before send_offsets")
        self._offsets = offsets
        self._fuse.reach("after send_offsets")

    async def commit(self):
        self._fuse.reach("before commit")
        for place, records in self._sent:
            self._broker.records[place] += records
            self._broker.ends[place] += 1
        self._broker.group_offsets[self._partition].update(self._offsets)
        self._broker.transactions[self._partition].append(self._sent)
        self._fuse.reach("after commit")


class Disk(MemoryStore):
    """Keeps its writes, so that it can go back to any earlier moment."""

    def __init__(self, fuse, writes=()):
        super().__init__()
        self.fuse, self.writes = fuse, list(writes)
        super().write({key: value for changes in writes for key, value in changes.items()})

    def write(self, changes, *, sync=False):
        self.fuse.reach("before write")
        super().write(changes)
        self.writes.append(dict(changes))
        self.fuse.reach("after write")
