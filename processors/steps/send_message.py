"""Sends `text` to the customer, in the event's conversation."""

from typing import Final, Literal

from flowbrake.processors.definitions.models import ActionModel, Needed
from flowbrake.processors.definitions.step import Report
from flowbrake.processors.steps.kit.action import action


class SendMessage(ActionModel):
    do: Literal["send_message"]
    text: Needed


KIND: Final = action(SendMessage, cap="message", sender="system", report=Report("message.sent"))
