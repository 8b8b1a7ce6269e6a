"""Writes a line in the record's timeline."""

from typing import Final, Literal

from flowbrake.processors.definitions.models import ActionModel
from flowbrake.processors.definitions.step import Report
from flowbrake.processors.steps.kit.action import action


class LogActivity(ActionModel):
    do: Literal["log_activity"]


KIND: Final = action(LogActivity, cap="update", report=Report("activity.logged"))
