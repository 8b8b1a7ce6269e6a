"""Makes a new record."""

from typing import Final, Literal

from flowbrake.processors.definitions.models import ActionModel
from flowbrake.processors.definitions.step import Report
from flowbrake.processors.steps.kit.action import action


class CreateRecord(ActionModel):
    do: Literal["create_record"]


KIND: Final = action(CreateRecord, cap="update", report=Report("record.created", on_new_record=True))
