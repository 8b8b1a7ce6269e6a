"""A setting, and the settings in force: a workflow's own lie over the policy, and that over the preset's defaults."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, Final, Generic, Literal, TypeVar, cast

from flowbrake.processors.definitions import written
from flowbrake.processors.model.port import Json

Value = TypeVar("Value")
Place = Literal["anywhere", "policy", "trigger"]
_SLOTS: Final = count()


class Setting(Generic[Value]):
    """`form` is one of `written`'s, and `read` makes of a value in that form what the code uses.

    `default` is that of the classic preset, and of the adaptive one unless it has its own. In a mapping of `separate`
    settings, naming one doesn't switch the others back on. One whose `place` is a trigger is in `Trigger.model`.
    """

    def __init__(
        self,
        name: str,
        form: Any,
        default: Any,
        read: Callable[[Any], Value],
        *,
        adaptive: Any = None,
        place: Place = "anywhere",
        separate: bool = False,
    ) -> None:
        self.name = name
        self.form = form
        self.defaults = {"classic": default, "adaptive": default if adaptive is None else adaptive}
        self.read = read
        self.place = place
        self.separate = separate
        self.slot: int = next(_SLOTS)  # its place in `Settings.values`, since a list is quicker than a mapping

    def of(self, settings: "Settings") -> Value:
        return cast("Value", settings.values[self.slot])

    def in_force(self, preset: str, layers: Sequence[Json]) -> Value:
        given = self.defaults[preset]
        when_on = next((it for it in (given, *self.defaults.values()) if it is not False), False)
        for layer in layers:
            if self.name in layer:
                given = _lay_over(given, layer[self.name], when_on, self.separate)
        return self.read(given)

    def combine(self, below: Any, above: Any) -> Any:
        """Two layers as they were written, as the one that has the same effect."""
        if self.separate and is_off(below) and isinstance(above, dict):
            return {**dict.fromkeys(self.defaults["classic"], False), **above}
        return _combine(below, above)


PRESET: Final = Setting("preset", written.one_of("classic", "adaptive"), "classic", str, place="policy")
SHADOW: Final = Setting("shadow", written.SWITCH, False, bool, place="policy")


class Settings:
    """From layers as `written.as_given` gives them, the lowest first."""

    def __init__(self, known: Sequence[Setting[Any]], layers: Sequence[Json]) -> None:
        preset = PRESET.in_force("classic", layers)
        self.values: list[Any] = [None] * (1 + max(setting.slot for setting in known))
        for setting in known:
            self.values[setting.slot] = setting.in_force(preset, layers)


def _lay_over(below: Any, above: Any, when_on: Any, separate: bool) -> Any:
    if above is True:
        return (when_on or True) if below is False else below
    if not isinstance(above, dict) or when_on is False:
        return above
    if below is False:
        below = dict.fromkeys(when_on, False) if separate else when_on
    return {**below, **{key: _lay_over(below[key], value, when_on[key], False) for key, value in above.items()}}


def is_off(written: Any) -> bool:
    return written is False or written == "off"


def _combine(below: Any, above: Any) -> Any:
    if above is True or above == "on":
        return above if is_off(below) else below
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    return {**below, **{key: _combine(below[key], value) if key in below else value for key, value in above.items()}}


def length_or_none(given: Any) -> int | None:
    """A window of no length is off."""
    return int(given) or None


def count_or_none(given: Any) -> int | None:
    return None if given is False else int(given)
