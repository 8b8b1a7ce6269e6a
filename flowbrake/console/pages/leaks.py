"""Slow leaks: workflows that run well above their own recent level, though under every cap."""

from collections.abc import Mapping, Sequence
from math import sqrt
from statistics import fmean
from typing import Final, NamedTuple

from flowbrake.console.history.rollups import Rollups
from flowbrake.processors.model.limits import DAY, HOUR

MIN_RISE: Final = 0.10
MIN_SIGMAS: Final = 3.0
MIN_PERIODS: Final = 3
DAYS_COMPARED: Final = 7
HOURS_COMPARED: Final = 24


class Leak(NamedTuple):
    workflow: str
    period: str
    recent: int
    usual: float

    @property
    def rise(self) -> float:
        return self.recent / self.usual - 1


def find_leaks(rollups: Rollups, now: int) -> list[Leak]:
    """The last 24 whole hours against the days before, or else the last whole hour against the hours before."""
    last_hour = now - now % HOUR - HOUR
    last_day = last_hour - DAY + HOUR
    # One period more than is compared, because a workflow's first one is left out.
    hours = range(last_hour - (HOURS_COMPARED + 1) * HOUR, last_hour, HOUR)
    days = range((last_day // DAY - DAYS_COMPARED - 1) * DAY, last_day // DAY * DAY, DAY)
    daily = rollups.runs(DAY, days.start)
    leaks = []
    for workflow, hourly in rollups.runs(HOUR, hours.start).items():
        in_last_day = sum(count for start, count in hourly.items() if last_day <= start <= last_hour)
        for period, recent, earlier in (
            ("day", in_last_day, _whole_periods(daily.get(workflow, {}), days)),
            ("hour", hourly.get(last_hour, 0), _whole_periods(hourly, hours)),
        ):
            if stands_out(recent, earlier):
                leaks.append(Leak(workflow, period, recent, fmean(earlier)))
                break
    return sorted(leaks, key=lambda leak: -leak.rise)


def _whole_periods(counts: Mapping[int, int], starts: range) -> list[int]:
    """From after the first period with any runs, which the workflow may have joined part of the way through."""
    first = min(counts, default=starts.stop)
    return [counts.get(start, 0) for start in starts if start > first]


def stands_out(recent: int, earlier: Sequence[int]) -> bool:
    """Whether a count is a tenth above the earlier ones, and further above them than chance would put it.

    Chance is Poisson noise, widened where the earlier counts vary more than that. On the square-root scale (Anscombe)
    such noise is near normal even for small counts.
    """
    if len(earlier) < MIN_PERIODS or not any(earlier):
        return False
    usual = fmean(earlier)
    variance = sum((count - usual) ** 2 for count in earlier) / (len(earlier) - 1)
    spread = sqrt(max(1, variance / usual) * (1 + 1 / len(earlier)))
    sigmas = 2 * (sqrt(recent + 3 / 8) - sqrt(usual + 3 / 8)) / spread
    return (recent - usual) / usual >= MIN_RISE and sigmas >= MIN_SIGMAS
