"""What the classic preset's windows have dropped, and what a switch to the adaptive one would leave as it is."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from flowbrake.console.pages.activity import Activity, Stop
from flowbrake.console.pages.situation import Situation
from flowbrake.processors.definitions.settings import PRESET
from flowbrake.processors.executions import holding
from flowbrake.processors.guards.in_window import Window
from flowbrake.processors.guards.order import GUARDS
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.port import Json

OFFERED: Final = "adaptive"
WINDOWS: Final = [guard.settings[0].name for guard in GUARDS if isinstance(guard, Window)]
_SETTINGS: Final = [*(setting for guard in GUARDS for setting in guard.settings), *holding.SETTINGS]
_OF_THE_PRESET: Final = [each for each in _SETTINGS if each.defaults["classic"] != each.defaults[OFFERED]]


class Kept(NamedTuple):
    workflow: str | None
    """None for the policy."""
    setting: str
    given: object


class Offer(NamedTuple):
    dropped: list[Stop]
    kept: list[Kept]


def offer(situation: Situation, activity: Activity) -> Offer | None:
    policy = situation.workspace.policy_in_force()
    if policy.get(PRESET.name) == OFFERED or not situation.workflows:
        return None
    kept = list(_kept(None, policy, []))
    below = [LANGUAGE.read_policy(policy)]
    for state in situation.workflows.values():
        kept += _kept(state.id, state.definition.get("guards") or {}, below)
        kept += _kept(state.id, state.raised, below)
    return Offer([stop for stop in activity.stops if stop.reason in WINDOWS], kept)


def _kept(workflow: str | None, written: Json, below: list[Json]) -> Iterator[Kept]:
    layers = [*below, LANGUAGE.read_policy(written or None)]
    for setting in _OF_THE_PRESET:
        if setting.name in written and setting.in_force(OFFERED, layers) != setting.in_force(OFFERED, below):
            yield Kept(workflow, setting.name, written[setting.name])
