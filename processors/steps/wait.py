"""Waits for a length of time, until a time of day, until a full time, or until a calendar is open."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Final, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import ConfigDict, Field, PlainValidator, model_validator

from flowbrake.processors.definitions.models import StepModel
from flowbrake.processors.definitions.problems import Duration, Id
from flowbrake.processors.definitions.remembered import REMEMBER, field_read_by
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.definitions.templates import PLACEHOLDER, compile_template
from flowbrake.processors.definitions.times import Zone, time_of_day
from flowbrake.processors.executions.execution import Execution, Index
from flowbrake.processors.executions.reasons import BAD_TIME, Reason
from flowbrake.processors.executions.states import CANCELED
from flowbrake.processors.model.clock import parse_duration, parse_time
from flowbrake.processors.model.limits import MAX_INLINE_WAIT
from flowbrake.processors.model.values import quote
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.model.zones import next_daily, on_day
from flowbrake.processors.steps.kit import waiting
from flowbrake.processors.steps.kit.kind import Kind
from flowbrake.processors.steps.kit.run import Frame, Run
from flowbrake.processors.tables import keys
from flowbrake.processors.workspaces import deadlines
from flowbrake.processors.workspaces.surroundings import keep_record, record_of
from flowbrake.processors.workspaces.workspace import Workspace

TOO_LATE: Final = Reason("too_late", CANCELED, "The time that it was to wait for had gone by")
FOLLOWERS: Final = Index("x")  # by record, field and execution
OPEN: Final = "open"


def _is_filled(value: object) -> bool:
    return isinstance(value, str) and PLACEHOLDER.search(value) is not None


def _length(value: Any) -> Any:
    return value if _is_filled(value) else parse_duration(value)


class Wait(StepModel):
    model_config = ConfigDict(json_schema_extra={"anyOf": [{"required": ["for"]}, {"required": ["until"]}]})
    do: Literal["wait"]
    length: Annotated[int | str, PlainValidator(_length, json_schema_input_type=str | float)] | None = Field(
        default=None, alias="for"
    )
    until: Any = None
    timezone: Zone | None = None
    before: Duration | None = None
    calendar: Id | None = None
    if_past: Literal["continue", "stop"] = "continue"

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.length is None) == (self.until is None):
            raise ValueError("a wait takes either `for` or `until`")
        is_filled, is_daily = _is_filled(self.until), time_of_day(self.until) is not None
        if self.until == OPEN and self.calendar is None:
            raise ValueError("`until: open` needs a `calendar`")
        if self.calendar is not None and self.until not in (None, OPEN):
            raise ValueError("`calendar` goes with `for`, or with `until: open`")
        if self.timezone is not None and not (is_daily or is_filled):
            raise ValueError('`timezone` goes with a time of day, such as `until: "09:00"`')
        if self.before is not None and (is_daily or self.until in (None, OPEN)):
            raise ValueError('`before` goes with a full time, such as `until: "{{ visit.at }}"`')
        if self.until not in (None, OPEN) and not (is_daily or is_filled):
            try:
                parse_time(self.until if ":" in str(self.until) else None)
            except ValueError:
                forms = 'a time of day ("09:00"), a full time with its zone, `open`, or a placeholder'
                raise ValueError(f"`until` takes {forms}, not {quote(self.until)}") from None
        return self


def _prepare(step: Step) -> None:
    model = step.model
    step.calendar, step.params = model.calendar, compile_template(model.length if model.until is None else model.until)
    if isinstance(model.length, int) and model.calendar is None:
        step.length = model.length


def next_time_of_day(step: Step, after: int) -> int | None:
    """None unless the step is a wait for a time of day."""
    daily = time_of_day(step.model.until) if isinstance(step.model, Wait) else None
    return None if daily is None else next_daily(daily, ZoneInfo(step.model.timezone or "UTC"), after)


def _run(run: Run, frame: Frame, step: Step) -> bool:
    ex, model = run.ex, step.model
    since = run.ws.now if model.length is None else waiting.deadlines_count_from(run)
    try:
        due = due_of(run, step, since)
    except ValueError as error:
        return run.fail_to_fill(step, BAD_TIME, str(error))
    if (verdict := too_late(run.ws, step, due)) is not None:
        return run.stop_before(verdict)
    if step.length is not None and ex.inline_wait + step.length <= MAX_INLINE_WAIT:
        ex.inline_wait += step.length
    else:
        waiting.suspend(run)
        note_what_moves_it(run.ws, ex, step, since, due)
    return waiting.wait_until(run, step, due)


def due_of(run: Run, step: Step, since: int) -> int:
    """For a wait that began then. Raises `ValueError`."""
    ws, model, set_back = run.ws, step.model, run.ws.partition.set_back
    if step.length is not None:
        return since + step.length
    if model.length is not None:
        length = model.length if isinstance(model.length, int) else parse_duration(run.fill(step.params))
        return deadlines.after(ws, since, length, model.calendar)
    if model.until == OPEN:
        return deadlines.after(ws, max(since, ws.now), 0, model.calendar)
    if (daily := next_time_of_day(step, since - set_back)) is not None:
        return daily + set_back
    before: int = model.before or 0
    until = run.fill(step.params)
    is_a_remembered_day = isinstance(until, str) and ":" not in until and bool(followed_fields(ws, step))
    return _full_time(until, model.timezone or ("UTC" if is_a_remembered_day else None)) - before + set_back


def _full_time(value: object, zone: str | None) -> int:
    """One that has no zone of its own is read in the step's, where a date alone begins at midnight."""
    if zone is not None and isinstance(value, str) and (":" in value or "-" in value):
        with suppress(ValueError, OverflowError):
            if (local := datetime.fromisoformat(value)).tzinfo is None:
                return on_day(local.date(), local.time(), ZoneInfo(zone))
    return parse_time(value)


def too_late(ws: Workspace, step: Step, due: int) -> Verdict | None:
    if due >= ws.now or getattr(step.model, "if_past", None) != "stop":
        return None
    detail = f"`{step.id}` was to wait until {ws.partition.moment_text(due, ws.now)}, which has gone by"
    return TOO_LATE.verdict(detail, "if_past: stop")


def followed_fields(ws: Workspace, step: Step) -> list[str]:
    remembered = REMEMBER.of(ws.settings)
    if not remembered or not isinstance(step.model, Wait) or step.model.until is None:
        return []
    return sorted({name for lookup in step.params.lookups if (name := field_read_by(lookup, remembered)) is not None})


def followers_prefix(ws: Workspace, subject: str, field: str) -> str:
    return FOLLOWERS.key(ws.scope, keys.part(subject) + keys.part(field))


def note_what_moves_it(ws: Workspace, ex: Execution, step: Step, since: int, due: int) -> None:
    """So that its time can be worked out again. A plain length can be from its timer alone."""
    if step.length is None and step.model.length is not None:
        ex.wait_began = since
    followed = followed_fields(ws, step)
    if followed and (record := record_of(ws, ex.event.subject)) is not None:
        keep_record(ws, ex.event.subject, record, due)
    for field in followed:
        if (key := followers_prefix(ws, ex.event.subject, field) + ex.id) not in (ex.rows or ()):
            FOLLOWERS.file(ws, key, ex)


KIND: Final = Kind(model=Wait, waits=True, prepare=_prepare, run=_run)
