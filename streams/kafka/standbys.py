"""The partitions that a worker keeps warm. They are followed through rebalances, until the group gives them away."""

import asyncio
import logging
from collections.abc import Collection

from flowbrake.streams.kafka.follower import Follower, Turns
from flowbrake.streams.kafka.tenure import Resources

logger = logging.getLogger(__name__)


class Standbys:
    def __init__(self, resources: Resources) -> None:
        self._resources, self._turns = resources, Turns()
        self._followers: dict[int, Follower] = {}
        self._tasks: dict[int, asyncio.Task[None]] = {}

    @property
    def current(self) -> set[int]:
        return {number for number, follower in self._followers.items() if follower.is_current}

    async def keep(self, numbers: Collection[int], *, has_own_work: bool = False) -> None:
        """Once this returns, nothing here touches the store of any other partition."""
        self._turns.has_own_work = has_own_work
        if dropped := self._tasks.keys() - set(numbers):
            for number in dropped:
                self._tasks[number].cancel()
                del self._followers[number]
            self._resources.metrics.standby_lag.clear()
            await asyncio.wait([self._tasks.pop(number) for number in dropped])
        for number in set(numbers) - self._tasks.keys():
            self._followers[number] = Follower(self._resources, number, self._turns)
            self._tasks[number] = asyncio.create_task(self._followers[number].run())
            self._tasks[number].add_done_callback(self._ended)
        if numbers:
            logger.info("Keeping the partitions %s warm.", sorted(numbers))
        self.show_gauges()

    def show_gauges(self) -> None:
        metrics = self._resources.metrics
        metrics.standby_partitions.set(len(self._followers))
        metrics.standby_behind.set(max((each.behind_ms for each in self._followers.values()), default=0) / 1000)
        for number, follower in self._followers.items():
            metrics.standby_lag.labels(number).set(follower.lag)

    def _ended(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            self._resources.fail(error)
