"""Refuses to move a replay's clock so far at once that a schedule would keep it busy without end.

A schedule fires at each of its times on the way, so a line dated 1970, or `--until 9999-…`, would ask for millions.
"""

from collections.abc import Sequence
from typing import Final

import click

from flowbrake.printable import printable
from flowbrake.processors.language import compile_workspace
from flowbrake.processors.model.clock import format_time
from flowbrake.processors.model.limits import MINUTE
from flowbrake.processors.model.port import Json
from flowbrake.streams.embedded.replay import Line, refusal_of

MAX_STARTS: Final = 100_000


class TooFar(click.ClickException):
    exit_code = 2


class Leaps:
    def __init__(self, workspace: Json, clock: int = 0) -> None:
        """`clock` is 0 for one that has not begun."""
        definitions = workspace.get("workflows") or []
        timed = [it for it in definitions if any("schedule" in trigger for trigger in it.get("triggers") or ())]
        workflows = compile_workspace({**workspace, "workflows": timed}, is_stored=True).values()
        self._schedules = [(it.id, schedule) for it in workflows if it.status != "draft" for schedule in it.schedules]
        self.has_schedules = bool(self._schedules)
        self._clock = clock or None

    def check_lines(self, lines: Sequence[Line]) -> None:
        """Call it before they are replayed."""
        for line in lines if self.has_schedules else ():
            is_a_leap = self._clock is not None and line.at - self._clock > MAX_STARTS * MINUTE
            if is_a_leap and (line.refusal or refusal_of(line.value, line.parsed)):
                continue  # a dead letter leaves the clock alone
            if is_a_leap:
                self._check(line.at, f"Line {line.number}", "Check the times of the lines")
            self._clock = max(line.at, self._clock or 0)

    def check_until(self, until: int | None) -> None:
        if until is not None:
            self._check(until, "--until", "Give an earlier time")

    def _check(self, time: int, mover: str, advice: str) -> None:
        for name, schedule in self._schedules:
            if self._clock is not None and schedule.comes_more_than(MAX_STARTS, self._clock, time):
                leap = f"{mover} would move the clock from {format_time(self._clock)} to {format_time(time)}"
                starts = f"the schedule of `{name}` would start it more than {MAX_STARTS:,} times on the way"
                raise TooFar(printable(f"{leap}, and {starts}. {advice}, or give that workflow `status: draft`."))
