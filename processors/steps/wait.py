"""Waits for a length of time, until a time of day, or until a full time."""

import re
from contextlib import suppress
from datetime import datetime, time
from functools import cache
from typing import Annotated, Any, Final, Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field, model_validator

from flowbrake.processors.definitions.models import StepModel
from flowbrake.processors.definitions.problems import Duration, unknown
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.definitions.templates import PLACEHOLDER, compile_template
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import FAILED
from flowbrake.processors.model.clock import parse_time
from flowbrake.processors.model.limits import MAX_INLINE_WAIT
from flowbrake.processors.model.values import quote
from flowbrake.processors.model.zones import next_daily, on_day
from flowbrake.processors.steps.kit import waiting
from flowbrake.processors.steps.kit.kind import Kind
from flowbrake.processors.steps.kit.run import Frame, Run

BAD_TIME: Final = Reason("bad_time", FAILED, "A wait's time couldn't be read")
TIME_OF_DAY: Final = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?")


def _time_of_day(value: object) -> time | None:
    match = TIME_OF_DAY.fullmatch(value) if isinstance(value, str) else None
    return time(int(match[1]), int(match[2]), int(match[3] or 0)) if match else None


@cache
def _zones() -> set[str]:
    return available_timezones() - {"localtime"}  # which would differ from one worker to the next


def _known_zone(name: str) -> str:
    if name not in _zones():
        raise ValueError(unknown("time zone", name, sorted(_zones())))
    return name


class Wait(StepModel):
    do: Literal["wait"]
    length: Duration | None = Field(default=None, alias="for")
    until: Any = None
    timezone: Annotated[str, AfterValidator(_known_zone)] | None = None
    before: Duration | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.length is None) == (self.until is None):
            raise ValueError("a wait takes either `for` or `until`")
        is_filled = isinstance(self.until, str) and PLACEHOLDER.search(self.until) is not None
        is_daily = _time_of_day(self.until) is not None
        if self.timezone is not None and not (is_daily or is_filled):
            raise ValueError('`timezone` goes with a time of day, such as `until: "09:00"`')
        if self.before is not None and (is_daily or self.until is None):
            raise ValueError('`before` goes with a full time, such as `until: "{{ visit.at }}"`')
        if self.until is not None and not (is_daily or is_filled):
            try:
                parse_time(self.until if ":" in str(self.until) else None)
            except ValueError:
                forms = 'a time of day ("09:00"), a full time with its zone, or a placeholder'
                raise ValueError(f"`until` takes {forms}, not {quote(self.until)}") from None
        return self


def _prepare(step: Step) -> None:
    step.length, step.params = step.model.length, compile_template(step.model.until)


def next_time_of_day(step: Step, after: int) -> int | None:
    """None unless the step is a wait for a time of day."""
    daily = _time_of_day(step.model.until) if isinstance(step.model, Wait) else None
    return None if daily is None else next_daily(daily, ZoneInfo(step.model.timezone or "UTC"), after)


def _run(run: Run, frame: Frame, step: Step) -> bool:
    ex, model, set_back = run.ex, step.model, run.ws.partition.set_back
    if step.length is not None:
        due = waiting.deadlines_count_from(run) + step.length
    elif (daily := next_time_of_day(step, run.ws.now - set_back)) is not None:
        due = daily + set_back
    else:
        try:
            until = run.fill(step.params)
            due = _full_time(until, model.timezone) - (model.before or 0) + set_back
        except ValueError as error:
            return run.fail(step, BAD_TIME, str(error))
    if step.length is not None and ex.inline_wait + step.length <= MAX_INLINE_WAIT:
        ex.inline_wait += step.length
    else:
        waiting.suspend(run)
    return waiting.wait_until(run, step, due)


def _full_time(value: object, zone: str | None) -> int:
    """One that has no zone of its own is read in the step's."""
    if zone is not None and isinstance(value, str) and ":" in value:
        with suppress(ValueError, OverflowError):
            if (local := datetime.fromisoformat(value)).tzinfo is None:
                return on_day(local.date(), local.time(), ZoneInfo(zone))
    return parse_time(value)


KIND: Final = Kind(model=Wait, waits=True, prepare=_prepare, run=_run)
