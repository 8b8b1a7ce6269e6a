"""The settings that say which fields of a record the engine keeps, and for how long."""

from typing import Annotated, Any

from pydantic import Field

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.paths import Lookup
from flowbrake.processors.definitions.problems import Id
from flowbrake.processors.definitions.settings import Setting
from flowbrake.processors.model.limits import DAY

MAX_FIELDS = 32

_NAMES: Any = Annotated[list[Id], Field(max_length=MAX_FIELDS)]
REMEMBER: Setting[tuple[str, ...]] = Setting(
    "remember", _NAMES, False, lambda given: tuple(dict.fromkeys(given or ())), place="policy"
)
REMEMBER_FOR = Setting("remember_for", written.LENGTH, 400 * DAY, int, place="policy")
"""From a record's last event. It is more than a year, for what happens yearly."""


def field_read_by(lookup: Lookup, remembered: tuple[str, ...]) -> str | None:
    """The remembered field that a path such as `record.owner.name` reaches into."""
    if not lookup.names_a_field:
        return None
    rest = lookup.path.removeprefix("record.") + "."
    return next((name for name in remembered if rest.startswith(name + ".")), None)
