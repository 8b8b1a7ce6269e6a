"""Sends an email."""

from typing import Final, Literal

from flowbrake.processors.definitions.models import ActionModel
from flowbrake.processors.definitions.step import Report
from flowbrake.processors.steps.kit.action import action


class SendEmail(ActionModel):
    do: Literal["send_email"]


KIND: Final = action(SendEmail, cap="email", sender="system", report=Report("email.sent"))
