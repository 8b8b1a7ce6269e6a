"""The reasons that tell of a loop."""

from typing import Final

from flowbrake.processors.guards import cycle, old_news
from flowbrake.processors.guards.kit.alarms import Alarm
from flowbrake.processors.language import REASONS

_ALARMS: Final = [reason for reason in REASONS.values() if isinstance(reason, Alarm)]
LOOPS: Final = tuple(reason.name for reason in (cycle.REASON, *_ALARMS) if reason is not old_news.REASON)
