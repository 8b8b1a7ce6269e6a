"""Keeps one partition's store up with its changelog while another worker owns it.

It only reads, and only what is committed. So its store is like any that a recovery left: the worker that is then given
the partition still claims it, and recovers the rest up to its barrier.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Final

from flowbrake.processors.workspaces.partition import stored_erasures
from flowbrake.streams.clocks import boot_clock
from flowbrake.streams.kafka import changelog, tuning
from flowbrake.streams.kafka.reader import OutOfRange
from flowbrake.streams.kafka.records import Appended, Fetched
from flowbrake.streams.kafka.tenure import Resources
from flowbrake.streams.kafka.topics import CHANGELOG, declared

logger = logging.getLogger(__name__)

_TOMBSTONES_KEPT: Final = "delete.retention.ms"


class Turns:
    """Followers write one at a time, and leave at least half of the worker's time to partitions of its own."""

    def __init__(self) -> None:
        self.lock = asyncio.Lock()
        self.has_own_work = False
        self.seconds = tuning.STANDBY_TURN_MS / 1000

    async def rest(self, worked: float) -> None:
        """A rest lasts until the worker's own batches let go. After long ones, a short turn would never catch up."""
        began = time.perf_counter()
        await asyncio.sleep(worked if self.has_own_work else 0)
        earned_ms = 1000 * (time.perf_counter() - began) / 2
        self.seconds = min(max(earned_ms, tuning.STANDBY_TURN_MS), tuning.LONGEST_STANDBY_TURN_MS) / 1000


class Follower:
    def __init__(self, resources: Resources, number: int, turns: Turns) -> None:
        self._resources, self._number, self._turns = resources, number, turns
        self._place = (resources.connection.topic(CHANGELOG), number)
        kept = resources.layout.topics[CHANGELOG].settings.get(_TOMBSTONES_KEPT)
        self._tombstones_kept_ms = int(kept or declared()[CHANGELOG].defaults[_TOMBSTONES_KEPT])
        self._store = resources.folder.open(number)
        self._replay = changelog.Replay(self._store)
        self._offset = self._end = changelog.position(self._store)
        self._at_end = boot_clock()
        self._emptied_at: int | None = None  # until it has caught up
        self._has_caught_up = False

    @property
    def lag(self) -> int:
        return max(0, self._end - self._offset)

    @property
    def behind_ms(self) -> int:
        """Since it last had all that was committed. Unlike `lag`, this rises while no broker answers."""
        return boot_clock() - self._at_end

    @property
    def is_current(self) -> bool:
        return self._has_caught_up and self.behind_ms <= tuning.CURRENT_WITHIN_MS

    async def run(self) -> None:
        try:
            await self._follow()
        except changelog.NewerFormat as error:
            # An upgrade is under way, and the worker's own partitions can go on until its turn.
            logger.warning("Partition %d is no longer kept warm. %s", self._number, error)
            self._has_caught_up = False
            self._resources.folder.put_aside(self._number)

    async def _follow(self) -> None:
        if not await self._continues():
            self._start_over()
        was_cut_off = False
        while True:
            asked = boot_clock()
            fetched = await self._fetch()
            if fetched is None:
                was_cut_off = True
                self._go_back_to_checkpoint()
                await asyncio.sleep(tuning.STANDBY_POLL_MS / 1000)
                continue
            self._end = fetched.end
            # Checked after the fetch, so that no compaction can fall between the check and what is applied.
            if (fetched.has_gaps or was_cut_off) and await self._may_miss_changes():
                self._start_over()
                await asyncio.sleep(tuning.STANDBY_POLL_MS / 1000)
            else:
                await self._apply(fetched.batches)
                self._offset = fetched.next_offset
                if self._offset >= fetched.end:
                    self._reach_end(asked)
                    await asyncio.sleep(tuning.STANDBY_POLL_MS / 1000)
            was_cut_off = False

    async def _fetch(self) -> Fetched | None:
        reader = self._resources.reader
        if (node := reader.leader(self._place)) is None:
            return None
        try:
            return (await reader.fetch(node, {self._place: self._offset}, tuning.FETCH_BYTES)).get(self._place)
        except OutOfRange:
            if not await self._continues():  # if it does, a new leader had yet to catch up
                self._start_over()
            return None

    async def _continues(self) -> bool:
        reader = self._resources.reader
        end = (await reader.ends([self._place]))[self._place]
        return await changelog.continues(self._store, partial(reader.read, self._place), end - 1)

    async def _may_miss_changes(self) -> bool:
        # A rebuild starts among compacted rows, with no checkpoint. Those that it read keep their tombstones so long.
        if self._emptied_at is not None and boot_clock() - self._emptied_at < self._tombstones_kept_ms:
            return False
        return self._offset > 0 and not await self._continues()

    def _go_back_to_checkpoint(self) -> None:
        """`continues` vouches for no later offset, where a leader that lost its last records may now have others."""
        if self._store.get(changelog.CHECKPOINT_OFFSET):
            self._replay, self._offset = changelog.Replay(self._store), changelog.position(self._store)

    def _start_over(self) -> None:
        if self._offset:
            logger.warning("Partition %d: the changelog doesn't go on from the standby; rebuilding.", self._number)
            self._resources.metrics.rebuilds.inc()
        self._store = self._resources.folder.emptied(self._number)
        self._replay = changelog.Replay(self._store)
        self._offset, self._emptied_at, self._has_caught_up = 0, boot_clock(), False

    async def _apply(self, batches: Sequence[Appended]) -> None:
        left = deque(batches)
        while left:
            async with self._turns.lock:
                began = time.perf_counter()
                while left and time.perf_counter() - began < self._turns.seconds:
                    # An erasure's deletions may follow its count, so a count is acted on once its transaction is whole.
                    erasures = stored_erasures(self._store)
                    if self._replay.apply(left.popleft().records()):
                        self._store.purge(erasures)
                await self._turns.rest(time.perf_counter() - began)

    def _reach_end(self, asked: int) -> None:
        self._replay.end_transaction()
        self._store.purge(stored_erasures(self._store))
        if not self._has_caught_up:
            logger.info("Partition %d: the standby caught up in %.2f s.", self._number, self.behind_ms / 1000)
        self._at_end, self._emptied_at, self._has_caught_up = asked, None, True
