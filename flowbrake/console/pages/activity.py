"""Executions over a stretch of time, as the bars of a chart and as totals by guard."""

from collections import Counter
from typing import Final, Literal, NamedTuple

from flowbrake.console.history.rollups import RAN, RESULT_FAILED, Rollups
from flowbrake.processors.model.clock import to_datetime
from flowbrake.processors.model.limits import DAY, HOUR, MINUTE

PeriodName = Literal["1h", "24h", "7d", "30d"]
SERIES: Final = ("ran", "held", "stopped")


class Period(NamedTuple):
    name: str
    span: int
    """The rollup that it is read from."""
    width: int
    bars: int
    label_every: int
    label: str


PERIODS: Final[dict[PeriodName, Period]] = {
    "1h": Period("hour", MINUTE, MINUTE, 60, 15, "%H:%M"),
    "24h": Period("24 hours", HOUR, HOUR, 24, 6, "%H:%M"),
    "7d": Period("7 days", HOUR, 4 * HOUR, 42, 6, "%a"),
    "30d": Period("30 days", DAY, DAY, 30, 7, "%d %b"),
}


class Bar(NamedTuple):
    start: int
    label: str | None
    counts: Counter[str]


class Stop(NamedTuple):
    status: str
    reason: str
    executions: int


class Activity:
    def __init__(self, rollups: Rollups, period: Period, now: int, workflow: str = "", shadow: bool = False) -> None:
        self.period = period
        self.shadow = shadow
        first = now - now % period.width - (period.bars - 1) * period.width
        self.bars = [_bar(period, first + n * period.width) for n in range(period.bars)]
        self.totals: Counter[str] = Counter()
        stops: Counter[str] = Counter()
        for start, outcome, count in rollups.outcomes(period.span, first, workflow, shadow=shadow):
            series = _series(outcome)
            if series is None:
                continue
            # The broker's clock may be a little ahead of ours.
            self.bars[min((start - first) // period.width, period.bars - 1)].counts[series] += count
            self.totals[series] += count
            if outcome != RAN:
                stops[outcome] += count
        self.stops = [Stop(*outcome.partition("/")[::2], count) for outcome, count in stops.most_common()]
        self.failed_steps = [each for each in rollups.failed_steps(period.span, first) if workflow in ("", each[0])]
        self.top = _round_up(max(bar.counts.total() for bar in self.bars))


def _bar(period: Period, start: int) -> Bar:
    moment = to_datetime(start)
    labelled = start // period.width % period.label_every == 0
    return Bar(start, moment.strftime(period.label) if labelled else None, Counter())


def _series(outcome: str) -> str | None:
    status = outcome.partition("/")[0]
    if status in ("waiting", RESULT_FAILED):
        return None
    return status if status in (RAN, "held") else "stopped"


def _round_up(count: int) -> int:
    """The top of the axis: a round number whose half is whole."""
    unit = 10 ** (len(str(count)) - 1)
    return int(next(top for top in (2 * unit, 4 * unit, 6 * unit, 8 * unit, 10 * unit) if top >= count))
