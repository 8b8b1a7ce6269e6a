"""Figures and their targets, as Markdown."""

import statistics
from collections.abc import Iterable, Sequence

MB = 1_000_000

Row = Sequence[str]


def table(header: Row, rows: Iterable[Row]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def spread(values: Iterable[float], form: str = ",.0f") -> str:
    """The median, with the range."""
    values = list(values)
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def targets(*rows: Row) -> str:
    return table(("measure", "result", "target", "met"), rows)


def at_least(what: str, result: float, target: float, unit: str = "x", form: str = ",.2f") -> Row:
    return what, f"{result:{form}}{unit}", f"at least {target:{form}}{unit}", _met(result >= target)


def median_at_least(what: str, ratios: Sequence[float], target: float) -> Row:
    return what, spread(ratios, ".2f"), f"at least {target:.2f}x", _met(statistics.median(ratios) >= target)


def median_under(what: str, ratios: Sequence[float], target: float) -> Row:
    return what, spread(ratios, ".2f"), f"under {target:.2f}x", _met(statistics.median(ratios) < target)


def under(what: str, result: float, target: float, unit: str = "x", form: str = ",.2f") -> Row:
    return what, f"{result:{form}}{unit}", f"under {target:{form}}{unit}", _met(result < target)


def memory_under(what: str, size: float, megabytes: int) -> Row:
    return under(what, size / MB, megabytes, " MB", ",.0f")


def delay_under(what: str, seconds: float, milliseconds: int) -> Row:
    return under(what, seconds * 1000, milliseconds, " ms", ",.0f")


def figure(what: str, result: str) -> Row:
    """A row with no target."""
    return what, result, "", ""


def _met(is_met: bool) -> str:
    return "yes" if is_met else "**no**"
