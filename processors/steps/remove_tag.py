"""Removes a tag from the record."""

from typing import Final, Literal

from flowbrake.processors.definitions.models import ActionModel, Needed
from flowbrake.processors.definitions.step import Report
from flowbrake.processors.steps.kit.action import action


class RemoveTag(ActionModel):
    do: Literal["remove_tag"]
    tag: Needed


KIND: Final = action(RemoveTag, cap="update", report=Report("tag.removed", {"tag": "tag"}))
