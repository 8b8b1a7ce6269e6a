"""A setting, and the settings in force: a workflow's own lie over the policy, and that over the defaults."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, Final, Generic, Literal, TypeVar, cast

from flowbrake.processors.model.port import Json

Value = TypeVar("Value")
Place = Literal["anywhere", "policy", "trigger"]
_SLOTS: Final = count()


class Setting(Generic[Value]):
    """`form` is one of `written`'s. `default` is a value in that form, and `read` makes of one what the code uses.

    In a mapping of `separate` settings, naming one doesn't switch the others back on.
    """

    def __init__(
        self,
        name: str,
        form: Any,
        default: Any,
        read: Callable[[Any], Value],
        *,
        place: Place = "anywhere",
        separate: bool = False,
    ) -> None:
        self.name = name
        self.form = form
        self.default = default
        self.read = read
        self.place = place
        self.separate = separate
        self.slot: int = next(_SLOTS)  # its place in `Settings.values`, since a list is quicker than a mapping

    def of(self, settings: "Settings") -> Value:
        return cast("Value", settings.values[self.slot])


class Settings:
    """From layers as `written.as_given` gives them, the lowest first."""

    def __init__(self, known: Sequence[Setting[Any]], layers: Sequence[Json]) -> None:
        self.values: list[Any] = [None] * (1 + max(setting.slot for setting in known))
        for setting in known:
            given = setting.default
            for layer in layers:
                if setting.name in layer:
                    given = _lay_over(given, layer[setting.name], setting.default, setting.separate)
            self.values[setting.slot] = setting.read(given)


def _lay_over(below: Any, above: Any, default: Any, separate: bool) -> Any:
    if above is True:
        return default if below is False else below
    if not isinstance(above, dict):
        return above
    if below is False:
        below = dict.fromkeys(default, False) if separate else default
    return {**below, **{key: _lay_over(below[key], value, default[key], False) for key, value in above.items()}}


def length_or_none(given: Any) -> int | None:
    """A window of no length is off."""
    return int(given) or None


def count_or_none(given: Any) -> int | None:
    return None if given is False else int(given)
