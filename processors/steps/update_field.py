"""Sets a field of the record."""

from typing import Any, Final, Literal

from flowbrake.processors.definitions.models import ActionModel, Needed
from flowbrake.processors.definitions.step import Report
from flowbrake.processors.steps.kit.action import action


class UpdateField(ActionModel):
    do: Literal["update_field"]
    field: Needed
    value: Any


KIND: Final = action(UpdateField, cap="update", report=Report("field.changed", {"field": "field", "new": "value"}))
