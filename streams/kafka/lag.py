"""Shows how much of a partition's input waits, and since when.

That includes what an open transaction withholds, and what is taken from Kafka but waits in a workspace's backlog.
"""

import logging
from collections import Counter

from flowbrake.streams.kafka import tuning
from flowbrake.streams.kafka.lanes import NEVER, Source
from flowbrake.streams.kafka.metrics import Metrics
from flowbrake.streams.kafka.partition import Partition

logger = logging.getLogger(__name__)


class Lag:
    def __init__(self, metrics: Metrics) -> None:
        self._metrics = metrics
        self._warned_of: dict[Source, int] = {}

    def show(self, partition: Partition, now: int) -> None:
        offsets: Counter[str] = Counter()
        oldest: dict[str, int] = {}
        for name, source in partition.sources.items():
            self._metrics.open_transaction.labels(name, partition.number).set(source.withheld_ms / 1000)
            if source.withheld_ms >= tuning.LONG_TRANSACTION_MS:
                self._warn_once(source)
            offsets[source.lane] += source.lag
            oldest[source.lane] = min(source.oldest_at or NEVER, now - source.withheld_ms, oldest.get(source.lane, now))
        for lane, count in offsets.items():
            self._metrics.lag.labels(lane, partition.number).set(count)
            self._metrics.lag_seconds.labels(lane, partition.number).set((now - oldest[lane]) / 1000)
        self._metrics.workspace_lag.labels(partition.number).set(partition.engine.furthest_behind / 1000)

    def clear(self) -> None:
        metrics = self._metrics
        for gauge in (metrics.lag, metrics.lag_seconds, metrics.workspace_lag, metrics.open_transaction):
            gauge.clear()

    def _warn_once(self, source: Source) -> None:
        if self._warned_of.get(source) != (offset := source.withheld.start):
            self._warned_of[source] = offset
            logger.warning(
                "%s partition %d can't be read past offset %d until the transaction that is open there ends.",
                source.topic,
                source.partition,
                offset,
            )
