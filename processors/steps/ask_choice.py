"""Asks the customer, and takes a reply that is one of the options. It saves the option as it is written."""

from functools import cached_property
from typing import Annotated, Any, Final, Literal, Self

from pydantic import Field, PlainValidator, model_validator

from flowbrake.processors.definitions.models import QuestionModel
from flowbrake.processors.definitions.templates import PLACEHOLDER
from flowbrake.processors.model.replies import LONGEST_REPLY, as_typed
from flowbrake.processors.model.values import MISSING, quote
from flowbrake.processors.steps.kit.asking import question

MAX_OPTIONS: Final = 100


def _option(value: Any) -> Any:
    if not as_typed(value):
        raise ValueError(f"an option is a number, or text of up to {LONGEST_REPLY} characters, not {quote(value)}")
    if isinstance(value, str) and PLACEHOLDER.search(value):
        raise ValueError("an option can't have a placeholder")
    return value


Option = Annotated[Any, PlainValidator(_option, json_schema_input_type=str | float)]


class AskChoice(QuestionModel):
    do: Literal["ask_choice"]
    options: Annotated[list[Option], Field(min_length=1, max_length=MAX_OPTIONS)]

    @cached_property
    def by_reply(self) -> dict[str, Any]:
        return {as_typed(option): option for option in self.options}

    @model_validator(mode="after")
    def _can_be_told_apart(self) -> Self:
        if len(self.by_reply) < len(self.options):
            raise ValueError("two options differ in no more than case, spacing or a final stop")
        return self


def _read(model: AskChoice, reply: Any) -> Any:
    return model.by_reply.get(as_typed(reply), MISSING)


KIND: Final = question(AskChoice, _read)
