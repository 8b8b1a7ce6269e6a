"""What each command takes in its `data`. An unknown key is refused: a misspelt `held` would release what is held."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from flowbrake.processors.definitions.problems import Id, Strict
from flowbrake.processors.definitions.setting_models import CapsOrOff
from flowbrake.processors.model.limits import MAX_BULK_SUBJECTS

Held = Literal["release", "discard", "latest"]


class Publish(Strict):
    definition: dict[str, Any]
    expected_version: Annotated[int, Field(ge=0)] | None = None


class OneWorkflow(Strict):
    workflow: Id


class Resume(OneWorkflow):
    held: Held = "release"
    hourly_caps: CapsOrOff | None = None


class Start(OneWorkflow):
    subject: Id | None = None
    subjects: Annotated[list[Id], Field(min_length=1, max_length=MAX_BULK_SUBJECTS)] | None = None
    conversation: Id | None = None
    data: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _names_its_records(self) -> Self:
        if (self.subject and self.subjects) or not (self.subject or self.subjects or self.conversation):
            raise ValueError("give either `subject` or `subjects`")
        return self


class Selection(Strict):
    execution: Id | None = None
    workflow: Id | None = None
    subject: Id | None = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if (self.execution is None) == (self.workflow is None) or (self.execution and self.subject):
            raise ValueError("give either `execution`, or `workflow` with an optional `subject`")
        if self.subject is None and "subject" in self.model_fields_set:
            raise ValueError("`subject` is empty: leave it out to cover every record")
        return self


class Reset(Strict):
    held: Held = "release"
    to: Literal["half_open", "closed"] = "half_open"


class SetPolicy(Strict):
    policy: dict[str, Any]
