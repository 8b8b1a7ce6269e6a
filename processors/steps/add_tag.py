"""Adds a tag to the record."""

from typing import Final, Literal

from flowbrake.processors.definitions.models import ActionModel, Needed
from flowbrake.processors.definitions.step import Report
from flowbrake.processors.steps.kit.action import action


class AddTag(ActionModel):
    do: Literal["add_tag"]
    tag: Needed


KIND: Final = action(AddTag, cap="update", report=Report("tag.added", {"tag": "tag"}))
