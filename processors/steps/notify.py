"""Tells a member of the workspace's own team."""

from typing import Final, Literal

from flowbrake.processors.definitions.models import ActionModel
from flowbrake.processors.definitions.step import Report
from flowbrake.processors.steps.kit.action import action


class Notify(ActionModel):
    do: Literal["notify"]


KIND: Final = action(Notify, cap="notification", report=Report("notification.sent"))
