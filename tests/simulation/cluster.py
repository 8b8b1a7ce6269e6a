"""Runs inputs through the worker's own lanes, batches, commit and recovery, crashing on the way."""

import runpy
from collections import Counter
from pathlib import Path

from flowbrake.state.memory import MemoryStore
from flowbrake.streams.kafka import changelog, tuning
from flowbrake.streams.kafka.partition import Partition
from tests.simulation.broker import CRASH_POINTS, Broker, Crash, Disk, Fuse, Producer
from tests.simulation.script import IS_COMPILED, TOPICS, Recorder, rows_of

if IS_COMPILED:  # a compiled partition would take no recorder in its engine's place
    Partition = runpy.run_path(Path(changelog.__file__).with_name("partition.py"))["Partition"]

DISK_FATES = ("kept", "kept", "behind", "old copy", "wiped")
CRASHES = 3
HOME = 0  # the partition of every workspace; another one only forwards what lands on it
ALL = 1 << 30


class Cluster:
    """Unless it is `orderly`, low input is fetched late, commands overtake, and inputs land on the wrong partition."""

    def __init__(self, chance, *, orderly):
        self.chance, self.orderly = chance, orderly
        self.broker, self.seen = Broker(chance), Counter()
        self.partitions = 1 if orderly or chance.random() < 0.7 else 2
        self.owners = [Owner(self, number) for number in range(self.partitions)]
        self.appended = []  # (topic, partition, offset, at, value)

    async def run(self, inputs, setup):
        """The first `setup` inputs are commands that the rest count on, so they go straight to their partition."""
        chance, broker = self.chance, self.broker
        busy = chance.choice((0.15, 0.3, 0.6))
        for number, input in enumerate(inputs):
            if number and chance.random() < busy:
                broker.now = chance.choice((broker.now, chance.randint(broker.now, input.at), input.at))
                await self._round()
            broker.now = input.at
            self._append(input, may_stray=number >= setup and bool(input.workspace))
        for _ in range(1000):
            if all(owner.is_drained for owner in self.owners):
                return
            await self._round()
        raise AssertionError("the input is never worked off")

    async def rebuilt(self):
        """The rows that a new worker would find."""
        store = MemoryStore()
        await changelog.recover(store, self.broker.changelog_reader(HOME), self.broker.barrier(HOME))
        return rows_of(store)

    def _append(self, input, may_stray):
        chance, broker = self.chance, self.broker
        may_stray = may_stray and b'"schedule"' not in input.value  # or it could outlast the command that ends it
        strays = self.partitions > 1 and may_stray and b'"type"' in input.value and chance.random() < 0.25
        place = TOPICS[input.lane], int(strays)
        broker.ends[place] = max(broker.ends[place], input.offset)
        if not self.orderly and input.lane == "regular" and chance.random() < 0.2:
            broker.ends[place] += tuning.BATCH_INPUTS  # to the lanes, a long gap looks like a backlog
        offset = broker.append(place, input.workspace.encode(), input.value)
        self.appended.append((*place, offset, input.at, input.value))
        self.seen["forwarded input"] += strays

    async def _round(self):
        for owner in self.chance.sample(self.owners, self.partitions):
            await owner.turn()


class Owner:
    """The workers that own one partition, one after the other."""

    def __init__(self, cluster, number):
        self.disk = Disk(Fuse())
        self.calls = []  # to the engine, in the batches that were committed
        self._cluster, self._number = cluster, number
        self._chance, self._broker, self._seen = cluster.chance, cluster.broker, cluster.seen
        self._partition = None
        self._claims = 0

    @property
    def is_drained(self):
        return self._partition is not None and all(
            source.position == self._broker.ends[name, self._number] for name, source in self._partition.sources.items()
        )

    async def turn(self):
        try:
            if self._partition is None:
                await self._claim()
            self._fetch()
            await self._commit_batches()
        except Crash:
            self._seen[f"crash {self.disk.fuse.point}" if self._partition else "crash in recovery"] += 1
            self._after_a_crash()

    async def _claim(self):
        chance, broker, number = self._chance, self._broker, self._number
        self._claims += 1
        may_crash, fuse = self._claims <= CRASHES, self.disk.fuse
        read, barrier = broker.changelog_reader(number), broker.barrier(number)
        if not await changelog.continues(self.disk, read, barrier):
            self._seen["rebuild of a stale store"] += bool(self.disk.writes)
            self.disk = Disk(fuse)
        if may_crash and chance.random() < 0.15:
            fuse.point, fuse.passes = "after write", chance.randrange(2)
        await changelog.recover(self.disk, read, barrier)

        offsets = {name: offset for name, offset in changelog.input_offsets(self.disk).items() if offset}
        assert offsets == broker.group_offsets[number], "the state and the group's offsets have parted"
        fuse.point, fuse.passes = chance.choice(CRASH_POINTS) if may_crash else None, chance.randrange(6)
        log = Producer(broker, number, fuse)
        self._partition = Partition(number, self._cluster.partitions, self.disk, log, f"owner-{self._claims}")
        self._partition.engine = Recorder(self._partition.engine)
        if self._cluster.orderly:  # it is held against a run with no worker, which is never late
            self._partition.engine.note_real_time = lambda now: None

    def _fetch(self):
        for name, source in self._partition.sources.items():
            most = self._chance.choice((0, 0, 1, ALL) if source.lane == "low" else (0, 2, *[ALL] * 8))
            source.receive(self._broker.fetch((name, self._number), source.fetched, most), self._broker.now)

    async def _commit_batches(self):
        """Now and then the next batch is decided before the last one has reached the store."""
        partition, committed = self._partition, self._broker.transactions[self._number]
        batches = []
        for _ in range(self._chance.choice((1, 1, 1, 2))):
            if decided := partition.decide(self._broker.now, self._chance.choice((1, 4, 50, 200, 4000, 4000))):
                batches.append((decided, partition.engine.take_calls()))
        for decided, calls in batches:
            before = len(committed)
            try:
                await partition.commit(decided)
            finally:
                self.calls += calls if len(committed) > before else []

    def _after_a_crash(self):
        chance, writes = self._chance, self.disk.writes
        fate = chance.choice(DISK_FATES)
        kept = {"kept": len(writes), "behind": -1, "old copy": chance.randint(0, len(writes)), "wiped": 0}[fate]
        self.disk, self._partition = Disk(Fuse(), writes[:kept]), None
        self._seen[f"disk {fate}"] += 1
        if chance.random() < 0.4:
            self._broker.compact(self._number)
