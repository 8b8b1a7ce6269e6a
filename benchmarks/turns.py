"""Contenders that take turns on long backlogs, each suspended while another runs.

Waves can't interleave a backlog of past days: a worker that runs out of input moves its clock to the present.
"""

import time
from collections.abc import Sequence

from benchmarks.contenders import MUTATIONS, Contender, Run
from benchmarks.site import Offsets

TURN_SECONDS = 1.5


class Backlog:
    """So many events, from the offsets `starts` to `ends`, and their suspended contender."""

    def __init__(self, contender: Contender, events: int, starts: Offsets, ends: Offsets) -> None:
        self.contender, self._ends = contender, ends
        self._events_per_offset = events / sum(ends[number] - starts[number] for number in ends)  # some are markers
        self.left = events
        self.turns: list[Run] = []

    def take_turn(self) -> None:
        """It ends just after a commit, so that little is done and not yet counted."""
        process, site = self.contender.process, self.contender.site
        before = self.left
        cpu_before, broker_before, began = process.cpu_seconds(), site.broker_seconds(), time.perf_counter()

        def is_over() -> bool:
            earlier, self.left = self.left, self._count_left()
            return not self.left or (self.left < earlier and time.perf_counter() - began >= TURN_SECONDS)

        process.resume()
        process.wait_for("commit its input", is_over)
        process.suspend()
        self.left = self._count_left()
        cpu_seconds, broker_seconds = process.cpu_seconds() - cpu_before, site.broker_seconds() - broker_before
        seconds = time.perf_counter() - began
        self.turns.append(Run(before - self.left, seconds, cpu_seconds, process.peak_bytes, broker_seconds))

    def _count_left(self) -> int:
        committed = self.contender.site.committed(self.contender.group, MUTATIONS)
        offsets = sum(max(0, end - committed[number]) for number, end in self._ends.items())
        return round(offsets * self._events_per_offset)


def furthest_behind(backlogs: Sequence[Backlog]) -> Backlog:
    return max(backlogs, key=lambda backlog: backlog.left)


def together(turns: Sequence[Run]) -> Run:
    events, seconds, cpu_seconds, peaks, broker_seconds = zip(*turns, strict=True)
    return Run(sum(events), sum(seconds), sum(cpu_seconds), max(peaks), sum(broker_seconds))
