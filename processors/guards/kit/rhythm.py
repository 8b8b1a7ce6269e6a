"""What the times between a pair's starts say of it: whether they look like the laps of a loop, and so deserve a test.

Nothing here is proof. A poller is as even as a robot, and only holding an answer back tells them apart.
"""

from itertools import accumulate
from math import exp, log, sqrt
from typing import Final, NamedTuple

from flowbrake.processors.model.clock import format_span
from flowbrake.processors.model.limits import DAY, SECOND

GAPS_KEPT: Final = 128
LONGEST_LAP: Final = 2 * DAY
SHORTEST_REACH: Final = SECOND  # a broker's own delays are not far below this
LONGEST_REACH: Final = 4 * DAY

# Spread is the standard deviation of the laps' logarithms, so it is the same at any speed. Evidence is the logarithm of
# the odds against so small a spread, among laps that are as uneven as usual.
LEAST_SPREAD: Final = 0.03
EVEN_SPREAD: Final = 0.15  # as of a clock
MACHINE_SPREAD: Final = 1.3  # that of arrivals at random
MACHINE_EVIDENCE: Final = 6.0
PERSON_SPREAD: Final = 0.7
PERSON_EVIDENCE: Final = 14.0
FEWEST_LAPS: Final = 5
MOST_LAPS: Final = 30

# An assistant that varies its pace is told from a person by little but its stamina.
LONG_TALK: Final = GAPS_KEPT
LONG_TALK_SPREAD: Final = 0.42

# Uneven laps, with no gap so many times the median.
LONG_RUN: Final = 30
PAUSE: Final = 12
MORE_CHAINS: Final = 2  # several loops side by side look uneven

# Starts this much nearer to each other than the lap before them are replies to one answer.
CLUSTER: Final = 8
MOST_IN_CLUSTER: Final = 8

# A loop that grows. Its test holds a run of starts, so the signs must be clear.
FEWEST_IN_EVEN_TREE: Final = 20
FEWEST_IN_UNEVEN_TREE: Final = 44
MOST_IN_TREE: Final = 56
MOST_REPLIES: Final = 10
MOST_UNEVEN_REPLIES: Final = 6
MOST_ROOTS: Final = 2
QUIET_LAPS: Final = 4  # before it began
EVEN_RANGE: Final = 1.25  # of its longest lap to its shortest
UNEVEN_RANGE: Final = 2.3  # taking starts in order evens their laps out
BURST: Final = 300  # uneven laps scatter their replies, so gaps this much shorter than a lap are a burst's


class Suspicion(NamedTuple):
    lap: int
    earliest: int
    reach: int
    """A reply to an answer comes between `earliest` and this."""
    in_flight: int
    """How many more replies, to answers already given, may be on their way."""
    surely_in_flight: int
    """How many of those must have come a little over a lap later."""
    fewest_replies: int
    most_replies: int
    """To one answer."""
    evidence: str
    is_even: bool = False


def _reach(length: float) -> int:
    return min(max(round(length), SHORTEST_REACH), LONGEST_REACH)


def _logs(laps: list[int]) -> list[float]:
    return [log(max(lap, 1)) for lap in laps]


def _even_tail(laps: list[int], usual: float, needed: float) -> tuple[int, float, float] | None:
    """The count, mean logarithm and spread of the latest laps that together are too even for chance."""
    total = squares = 0.0
    best: tuple[int, float, float] | None = None
    for count, value in enumerate(reversed(_logs(laps[-MOST_LAPS:])), 1):
        total, squares = total + value, squares + value * value
        if count >= FEWEST_LAPS:
            variance = max((squares - total * total / count) / (count - 1), LEAST_SPREAD * LEAST_SPREAD)
            ratio = variance / (usual * usual)
            evidence = (count - 1) / 2 * (ratio - 1 - log(ratio))
            if ratio < 1 and evidence >= needed:
                best, needed = (count, total / count, sqrt(variance)), evidence
    return best


def _in_words(count: int, lap: int) -> str:
    return f"{count} starts in a row came about {format_span(lap)} after the answer before"


def of_a_machine(gaps: list[int]) -> Suspicion | None:
    laps, in_flight = gaps, 0
    tail = _even_tail(laps, MACHINE_SPREAD, MACHINE_EVIDENCE)
    if tail is None:
        laps, in_flight = _without_clusters(gaps[-MOST_LAPS * 2 :])
        tail = _even_tail(laps, MACHINE_SPREAD, MACHINE_EVIDENCE) if in_flight else None
    if tail is None:
        return None
    count, mean, spread = tail
    lap = round(exp(mean))
    reach = _reach(lap * (1.5 if in_flight and spread < EVEN_SPREAD else max(2.5, exp(3 * spread))))
    return Suspicion(lap, 0, reach, in_flight, 0, 1, in_flight + 1, _in_words(count, lap), spread < EVEN_SPREAD)


def _without_clusters(gaps: list[int]) -> tuple[list[int], int]:
    """The gaps between clusters, and the most that any had after its first start; 0 if one is still going on."""
    laps: list[int] = []
    most = inside = width = 0
    for gap in gaps:
        if laps and inside < MOST_IN_CLUSTER and (width + gap) * CLUSTER < laps[-1]:
            inside, width = inside + 1, width + gap
            most = max(most, inside)
        else:
            laps.append(gap)
            inside = width = 0
    return laps, 0 if inside else most


def of_a_person(gaps: list[int]) -> Suspicion | None:
    """A person waits for our answer too, so the test is passed only by a reply that keeps to the pace."""
    tail = _even_tail(gaps, PERSON_SPREAD, PERSON_EVIDENCE)
    if tail is not None and tail[2] >= EVEN_SPREAD:
        tail = None
    if tail is None and len(gaps) >= LONG_TALK:
        values = _logs(gaps[-LONG_TALK:])
        mean = sum(values) / LONG_TALK
        spread = sqrt(sum([(value - mean) ** 2 for value in values]) / (LONG_TALK - 1))
        tail = (LONG_TALK, mean, spread) if spread < LONG_TALK_SPREAD else None
    if tail is None:
        return None
    count, mean, spread = tail
    lap, margin = round(exp(mean)), exp(max(3 * spread, 0.25))
    earliest = round(lap / margin) if lap > SHORTEST_REACH else 0
    return Suspicion(lap, earliest, _reach(lap * margin), 0, 0, 1, 1, _in_words(count, lap), spread < EVEN_SPREAD)


def of_a_long_run(gaps: list[int]) -> Suspicion | None:
    if len(gaps) < LONG_RUN:
        return None
    recent = sorted(gaps[-LONG_RUN:])
    median, mean = max(recent[LONG_RUN // 2], 1), sum(recent) // LONG_RUN
    if recent[-1] > PAUSE * median:
        return None
    evidence = f"{LONG_RUN} starts came with no pause, about {format_span(mean)} apart"
    return Suspicion(max(mean, 1), 0, _reach(max(1.5 * recent[-1], 6.0 * mean)), MORE_CHAINS, 0, 1, 1, evidence)


def of_growth(gaps: list[int]) -> Suspicion | None:
    """From silence, a family tree: each start is followed, about a lap later, by the same number of others."""
    span = sum(gaps[2 - FEWEST_IN_EVEN_TREE :])
    for first in range(len(gaps) + 1 - FEWEST_IN_EVEN_TREE, max(-1, len(gaps) - MOST_IN_TREE), -1):
        span += gaps[first]
        silence = gaps[first - 1] if first else LONGEST_LAP * QUIET_LAPS
        if silence and 2 * silence >= span:
            times = list(accumulate(gaps[first:], initial=0))
            for roots in range(1, MOST_ROOTS + 1):
                for replies in range(2, MOST_REPLIES + 1):
                    suspicion = _as_a_tree(times, roots, replies)
                    if suspicion is not None and silence >= QUIET_LAPS * suspicion.lap:
                        return suspicion
    return None


def _as_a_tree(times: list[int], roots: int, replies: int) -> Suspicion | None:
    """Takes the starts for replies in the order in which they came, and sees whether the laps are then alike."""
    starts, children = len(times), roots * replies
    if starts <= roots + children * (1 + replies) and starts < FEWEST_IN_UNEVEN_TREE:  # the third lap hasn't come
        return None
    laps = [times[index] - times[(index - roots) // replies] for index in range(roots, starts)]
    first, later = sorted(laps[:children]), sorted(laps[children:])
    lap = later[len(later) // 2]
    if later[-1] >= UNEVEN_RANGE * later[0] or 6 * first[0] < lap or first[-1] > 3.5 * lap:
        return None
    # The first start comes at any point of a poller's round, so the first laps are only like each other.
    is_even = later[-1] < EVEN_RANGE * later[0] and first[-1] - first[0] < lap // 5 and first[-1] < 1.5 * lap
    if not is_even:
        last_gaps = sorted([times[index] - times[index - 1] for index in range(-starts // 3, 0)])
        is_burst = BURST * last_gaps[len(last_gaps) // 2] < lap
        if is_burst or roots > 1 or replies > MOST_UNEVEN_REPLIES or starts < FEWEST_IN_UNEVEN_TREE:
            return None
    evidence = f"each answer drew several starts about {format_span(lap)} later, until there were {starts}"
    reach = _reach(lap * (2 if is_even else 7))
    return Suspicion(lap, 0, reach, starts * MOST_REPLIES, starts // 2, 2, MOST_REPLIES, evidence)
