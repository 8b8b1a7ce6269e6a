"""Has the host's assistant answer the customer."""

from typing import Final, Literal

from flowbrake.processors.definitions.models import ActionModel
from flowbrake.processors.definitions.step import Report
from flowbrake.processors.steps.kit.action import action


class AiReply(ActionModel):
    do: Literal["ai_reply"]


KIND: Final = action(AiReply, cap="message", sender="ai", report=Report("message.sent"))
