"""An engine whose clock is ahead of real time: says so, and sets it back if the operator has asked for that."""

import logging
from typing import Final

from flowbrake.processors.engine import Engine
from flowbrake.processors.model.clock import format_span, format_time
from flowbrake.processors.model.limits import MINUTE
from flowbrake.streams.clocks import AHEAD

logger = logging.getLogger(__name__)

REPEAT_AFTER: Final = 10 * MINUTE


class AheadWatch:
    def __init__(self, engine: Engine, whose: str = "The engine's") -> None:
        self._engine, self._whose = engine, whose
        self._warned_at: int | None = None

    def look(self, now: int) -> int:
        """How far it is ahead."""
        lead = max(0, self._engine.clock - now)
        if lead > AHEAD and (self._warned_at is None or now - self._warned_at >= REPEAT_AFTER):
            self._warned_at = now
            logger.error(
                "%s clock is %s ahead, so until %s no wait ends and no count falls. "
                "If the time is really %s, start once with --set-clock-back.",
                self._whose,
                format_span(lead),
                format_time(self._engine.clock),
                format_time(now),
            )
        elif not lead and self._warned_at is not None:
            self._warned_at = None
            logger.warning("%s clock is no longer ahead.", self._whose)
        return lead

    def set_back(self, now: int) -> None:
        """The engine's next batch stores it."""
        if (lead := self._engine.clock - now) > AHEAD:
            self._engine.set_back(now)
            logger.warning("%s clock is set back by %s, to %s.", self._whose, format_span(lead), format_time(now))
