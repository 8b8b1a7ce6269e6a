"""Calls `url`. The host reports nothing of it."""

from typing import Annotated, Final, Literal

from pydantic import Field

from flowbrake.processors.definitions.models import ActionModel
from flowbrake.processors.steps.kit.action import action


class Webhook(ActionModel):
    do: Literal["webhook"]
    url: Annotated[str, Field(min_length=1)]


KIND: Final = action(Webhook, cap="webhook")
