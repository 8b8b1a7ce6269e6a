"""A partition's real time: as far as both the worker's clock and the broker's have come. So neither can rush it alone.

The broker's is read from the marker of a transaction, which needs no input, and counted on by the boot clock.
"""

import logging
from typing import Final, cast

from flowbrake.processors.model.clock import format_span
from flowbrake.processors.model.limits import MINUTE, SECOND
from flowbrake.streams.clocks import AHEAD, TOLERANCE, Clock, ahead_or_behind, boot_clock, system_clock, wall_clock
from flowbrake.streams.kafka.records import Fetched, RawBatch

logger = logging.getLogger(__name__)

READ_EVERY: Final = 10 * MINUTE
READ_IN_DOUBT_EVERY: Final = 5 * SECOND
WARN_EVERY: Final = MINUTE


class AgreedClock:
    def __init__(
        self, partition: int, own: Clock = wall_clock, boot: Clock = boot_clock, system: Clock = system_clock
    ) -> None:
        self._partition, self._own, self._boot, self._system = partition, own, boot, system
        self.engine_clock: Clock = lambda: 0
        self._broker_offset, self._read_at = own() - boot(), boot()
        self._disagreed = self._met_future = False
        self._warned_at: int | None = None

    def now(self) -> int:
        own, broker = self._own(), self._broker()
        if abs(own - broker) <= TOLERANCE:
            return own
        earlier, later = sorted((own, broker))
        # The engine is a third witness: a clock that is behind what has already happened is slow.
        return earlier if earlier >= self.engine_clock() - AHEAD else later

    @property
    def skew(self) -> int:
        """How far the broker's clock is ahead of this machine's."""
        return self._broker() - self._system()

    @property
    def needs_reading(self) -> bool:
        in_doubt = self._met_future or self._disagreed or abs(self.skew) > TOLERANCE
        return self._boot() - self._read_at >= (READ_IN_DOUBT_EVERY if in_doubt else READ_EVERY)

    def hear(self, stamp: int | None, asked: int) -> None:
        """The broker's clock showed `stamp` at some moment since `asked` on the boot clock."""
        self._read_at, self._met_future = self._boot(), False
        if stamp is None:
            return
        self._broker_offset = min(max(self._own() - self._boot(), stamp - self._read_at), stamp - asked)
        lead = self._broker() - self._own()
        disagrees = abs(lead) > TOLERANCE
        if disagrees and not self._disagreed:
            logger.warning(
                "Partition %d: beside this worker's clock, the broker's is %s. Mend the one that is wrong.",
                self._partition,
                ahead_or_behind(lead),
            )
        elif self._disagreed and not disagrees:
            logger.warning("Partition %d: the clocks agree again.", self._partition)
        self._disagreed = disagrees

    def without_future(self, fetched: Fetched, topic: str) -> Fetched:
        """The very same, unless some of it is stamped in the future. Call it as the fetch returns."""
        now = self.now()
        furthest = max((batch.at for batch in fetched.batches), default=now)
        if furthest <= now + TOLERANCE:
            return fetched
        self._met_future = True
        if self._warned_at is None or self._boot() - self._warned_at >= WARN_EVERY:
            self._warned_at = self._boot()
            logger.warning(
                "%s partition %d has input that its broker stamped %s in the future. It counts as arriving now.",
                topic,
                self._partition,
                format_span(furthest - now),
            )
        # Taking the broker's lead off keeps the spacing of a backlog, which would otherwise count as one burst.
        lead, latest, batches = max(0, self._broker() - now), now, []
        for batch in reversed(fetched.batches):
            if batch.at > now + TOLERANCE:
                batch = cast(RawBatch, batch)._replace(at=min(latest, batch.at - lead))
            latest = batch.at
            batches.append(batch)
        return fetched._replace(batches=batches[::-1])

    def _broker(self) -> int:
        return self._boot() + self._broker_offset
