"""The guards' settings in force: their defaults, and how a workflow's own lie over the policy."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Final

import orjson

from flowbrake.processors.model.limits import DAY, HOUR, MINUTE, SECOND
from flowbrake.processors.model.port import Json

DEFAULTS: Final[Json] = {
    "duplicate": DAY,
    "no_change": True,
    "auto_reply": True,
    "self_trigger": True,
    "cycle": True,
    "max_depth": 3,
    "cascade_budget": 500,
    "debounce": False,
    "cooldown": 10 * MINUTE,
    "dedup": MINUTE,
    "burst": {"limit": 3, "window": 20 * SECOND},
    "hold_for": 7 * DAY,
    "max_held": 1_000_000,
    "hourly_caps": {"email": 100, "notification": 200, "webhook": 500, "update": 1000, "message": 1000},
    "breaker": {"limit": 5000, "window": 5 * MINUTE, "paced": True},
    "echo": HOUR,
    "ping_pong": {"by": "party", "limit": 10, "gap": HOUR},
    "max_steps": 1000,
}


@dataclass(frozen=True)
class Burst:
    limit: int
    window: int


@dataclass(frozen=True)
class Breaker:
    limit: int
    window: int
    paced: int | None


@dataclass(frozen=True)
class PingPong:
    by: str
    limit: int
    gap: int


def _lay_over(below: Any, above: Any, default: Any) -> Any:
    if above is True:
        return default if below is False else below
    if not isinstance(above, dict):
        return above
    if below is False:  # each cap is a guard of its own, so naming one doesn't switch the others back on
        below = dict.fromkeys(default, False) if default is DEFAULTS["hourly_caps"] else default
    return {**below, **{key: _lay_over(below[key], value, default[key]) for key, value in above.items()}}


def _count(value: Any) -> int | None:
    return None if value is False else int(value)


class Settings:
    """The settings in force, from layers as `setting_models.written` gives them. None or False is off."""

    def __init__(self, *layers: Json) -> None:
        given = DEFAULTS
        for layer in layers:
            given = _lay_over(given, layer, DEFAULTS)
        self.duplicate: int | None = given["duplicate"] or None
        self.no_change: bool = given["no_change"]
        self.auto_reply: bool = given["auto_reply"]
        self.self_trigger: bool = given["self_trigger"]
        self.cycle: bool = given["cycle"]
        self.max_depth = _count(given["max_depth"])
        self.cascade_budget = _count(given["cascade_budget"])
        self.debounce: int | None = given["debounce"] or None
        self.cooldown: int | None = given["cooldown"] or None
        self.dedup: int | None = given["dedup"] or None
        self.burst: Burst | None = Burst(**given["burst"]) if given["burst"] else None
        self.hold_for = _count(given["hold_for"])
        self.max_held = _count(given["max_held"])
        caps: Json = given["hourly_caps"] or {}
        self.hourly_caps: dict[str, int] = {kind: cap for kind, cap in caps.items() if cap is not False}
        self.breaker = _breaker(given["breaker"]) if given["breaker"] else None
        self.echo: int | None = given["echo"] or None
        self.ping_pong: PingPong | None = PingPong(**given["ping_pong"]) if given["ping_pong"] else None
        self.max_steps = _count(given["max_steps"])


def shared_settings(*layers: Json) -> Settings:
    """Most workflows have the same settings. With one object for them all, it stays in the processor's cache."""
    return _settings_of(orjson.dumps([layer for layer in layers if layer]))


@lru_cache(maxsize=256)
def _settings_of(layers: bytes) -> Settings:
    return Settings(*orjson.loads(layers))


def _breaker(given: Json) -> Breaker:
    paced = max(1, given["limit"] // 2) if given["paced"] is True else _count(given["paced"])
    return Breaker(given["limit"], given["window"], paced)
