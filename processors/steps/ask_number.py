"""Asks the customer, and takes a reply that is one number, within bounds."""

import re
from typing import Annotated, Any, Final, Literal, Self

from pydantic import Field, model_validator

from flowbrake.processors.definitions.models import QuestionModel
from flowbrake.processors.model.replies import as_typed
from flowbrake.processors.model.values import MISSING
from flowbrake.processors.steps.kit.asking import question

# "1,000" is a thousand to some and one to others, so a comma before three digits makes no number.
NUMBER: Final = re.compile(r"[-+]?(?:\d{1,15}(?:\.\d{1,15}|,(?!\d{3}$)\d{1,15})?|\.\d{1,15})")
Bound = Annotated[float, Field(allow_inf_nan=False)] | None


class AskNumber(QuestionModel):
    do: Literal["ask_number"]
    min: Bound = None
    max: Bound = None

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is more than `max`, so no reply could fit")
        return self


def _read(model: AskNumber, reply: Any) -> Any:
    text = as_typed(reply).replace("\N{MINUS SIGN}", "-")
    if not NUMBER.fullmatch(text):
        return MISSING
    number = float(text.replace(",", "."))
    if (model.min is not None and number < model.min) or (model.max is not None and number > model.max):
        return MISSING
    return int(number) if number.is_integer() else number


KIND: Final = question(AskNumber, _read)
