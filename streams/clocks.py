"""The real time, as the runtimes read it.

The engine's clock never runs backwards, so one reading from the future would stop it until real time caught up. A step
of the system's clock is therefore believed only once it has lasted. Until then, time counts on from before the step.
"""

import logging
import sys
import threading
import time
from collections.abc import Callable
from typing import Final

from flowbrake.processors.model.clock import format_span
from flowbrake.processors.model.limits import MINUTE, SECOND

logger = logging.getLogger(__name__)

TOLERANCE: Final = 5 * SECOND  # clocks that are this close agree, and such a step is followed at once
BELIEVED_AFTER: Final = 10 * MINUTE
AHEAD: Final = 3 * TOLERANCE  # more than clocks that agree can put the engine's ahead

Clock = Callable[[], int]


def system_clock() -> int:
    return time.time_ns() // 1_000_000


def boot_clock() -> int:
    """Nobody can set it, and it runs on while the machine sleeps, which Python's `monotonic` may not."""
    if sys.platform == "linux":
        return time.clock_gettime_ns(time.CLOCK_BOOTTIME) // 1_000_000
    if sys.platform == "darwin":
        return time.clock_gettime_ns(time.CLOCK_MONOTONIC) // 1_000_000
    return time.monotonic_ns() // 1_000_000


def ahead_or_behind(lead: int) -> str:
    return f"{format_span(abs(lead))} {'ahead' if lead > 0 else 'behind'}"


class SteadyClock:
    def __init__(self, system: Clock = system_clock, boot: Clock = boot_clock) -> None:
        self._system, self._boot = system, boot
        self._lock = threading.Lock()
        self._believed = system() - boot()
        self._doubted: int | None = None
        self._doubted_since = 0

    def now(self) -> int:
        with self._lock:
            system, boot = self._system(), self._boot()
            offset = system - boot
            if abs(offset - self._believed) <= TOLERANCE:
                if self._doubted is not None:
                    logger.warning("This machine's clock is back where it was.")
            elif self._doubted is not None and abs(offset - self._doubted) <= TOLERANCE:
                if boot - self._doubted_since < BELIEVED_AFTER:
                    return boot + self._believed
                logger.warning("This machine's clock has stayed %s, and is now believed.", self._step_to(offset))
            else:
                self._doubted, self._doubted_since = offset, boot
                logger.warning(
                    "This machine's clock has jumped, and is %s. It is ignored unless it stays so for %s.",
                    self._step_to(offset),
                    format_span(BELIEVED_AFTER),
                )
                return boot + self._believed
            self._believed, self._doubted = offset, None
            return system

    def _step_to(self, offset: int) -> str:
        return ahead_or_behind(offset - self._believed)


wall_clock: Final[Clock] = SteadyClock().now
