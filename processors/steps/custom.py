"""Does whatever the host knows by `name`. The host reports nothing of it."""

from typing import Final, Literal

from flowbrake.processors.definitions.models import ActionModel, Needed
from flowbrake.processors.steps.kit.action import action


class Custom(ActionModel):
    do: Literal["custom"]
    name: Needed


KIND: Final = action(Custom, cap="update")
