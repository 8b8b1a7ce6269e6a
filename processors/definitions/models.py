"""The shape of a workflow as it is written. These models also give editors their JSON Schema."""

import re
from datetime import time
from functools import cache
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from flowbrake.processors.definitions.problems import Duration, Id, Strict, unknown
from flowbrake.processors.definitions.setting_models import DurationOrOff, GuardsModel, PolicyModel
from flowbrake.processors.definitions.templates import PLACEHOLDER
from flowbrake.processors.model.clock import parse_time
from flowbrake.processors.model.limits import DAY, MAX_DEPTH, MAX_WORKFLOWS
from flowbrake.processors.model.values import quote

TIME_OF_DAY = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])(?::([0-5][0-9]))?")


def time_of_day(value: object) -> time | None:
    match = TIME_OF_DAY.fullmatch(value) if isinstance(value, str) else None
    return time(int(match[1]), int(match[2]), int(match[3] or 0)) if match else None


@cache
def _zones() -> set[str]:
    return available_timezones() - {"localtime"}  # which would differ from one worker to the next


def _known_zone(name: str) -> str:
    if name not in _zones():
        raise ValueError(unknown("time zone", name, sorted(_zones())))
    return name


def _given(value: Any) -> Any:
    if value is None or value == "":
        raise ValueError("must not be empty")
    return value


def _shallow_path(path: str) -> str:
    if path.count(".") >= MAX_DEPTH:
        raise ValueError(f"is nested more than {MAX_DEPTH} levels deep")
    return path


def _not_a_switch(value: Any) -> Any:
    if value is True or value == "on":
        raise ValueError("`throttle` has no default length: give one, such as 5m")
    return value


Clause = dict[str, Any] | None
Needed = Annotated[Any, AfterValidator(_given)]
SaveAs = Annotated[Id, AfterValidator(_shallow_path)] | None
Jumps = Annotated[int, Field(ge=0, le=2**53)] | None


class Listener(Strict):
    event: Id
    where: Clause = None


class TriggerModel(Listener):
    throttle: Annotated[DurationOrOff, BeforeValidator(_not_a_switch)] | None = None
    intercept: bool = False


class StepModel(Strict):
    id: Id | None = None


class Action(StepModel):
    """Any further key is a parameter for the host."""

    model_config = ConfigDict(extra="allow")
    subject: Id | None = None


class PlainAction(Action):
    do: Literal["ai_reply", "send_email", "notify", "create_record", "log_activity"]


class SendMessage(Action):
    do: Literal["send_message"]
    text: Needed


class Webhook(Action):
    do: Literal["webhook"]
    url: Annotated[str, Field(min_length=1)]


class UpdateField(Action):
    do: Literal["update_field"]
    field: Needed
    value: Any


class ChangeTag(Action):
    do: Literal["add_tag", "remove_tag"]
    tag: Needed


class Custom(Action):
    do: Literal["custom"]
    name: Needed


class AskQuestion(Action):
    do: Literal["ask_question"]
    text: Needed
    save_as: SaveAs = None
    timeout: Duration = 7 * DAY


class Branch(StepModel):
    do: Literal["branch"]
    condition: dict[str, Any] = Field(alias="if")
    then: list["AnyStep"]
    otherwise: list["AnyStep"] | None = Field(default=None, alias="else")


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
        is_daily = time_of_day(self.until) is not None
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


class Goal(StepModel, Listener):
    do: Literal["goal"]
    save_as: SaveAs = None
    timeout: Duration = 7 * DAY


class JumpTo(StepModel):
    do: Literal["jump_to"]
    step: Id
    max_jumps: Jumps = None


class GoTo(StepModel):
    do: Literal["go_to"]
    step: Id
    max_laps: Jumps = None


class TriggerWorkflow(StepModel):
    do: Literal["trigger_workflow"]
    workflow: Id
    step: Id | None = None


class StartWorkflow(StepModel):
    do: Literal["start_workflow"]
    workflow: Id


class Stop(StepModel):
    do: Literal["stop"]


ActionStep = PlainAction | SendMessage | Webhook | UpdateField | ChangeTag | Custom | AskQuestion
ControlStep = Branch | Wait | Goal | JumpTo | GoTo | TriggerWorkflow | StartWorkflow | Stop
AnyStep = Annotated[ActionStep | ControlStep, Field(discriminator="do")]


class WorkflowModel(Strict):
    """An automation rule: what starts it, and what it then does."""

    id: Id
    status: Literal["published", "draft"] = "published"
    priority: Literal["regular", "low"] = "regular"
    triggers: list[TriggerModel] | None = None
    conditions: Clause = None
    cancel_on: list[Listener] | None = None
    guards: GuardsModel | None = None
    steps: list[AnyStep]


class WorkspaceModel(Strict):
    """One tenant's policy and workflows."""

    workspace: Id
    policy: PolicyModel | None = None
    workflows: Annotated[list[WorkflowModel], Field(max_length=MAX_WORKFLOWS)] = Field(default_factory=list)
