"""The guards' settings: how they are written, their defaults, and how a workflow's own lie over the policy."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Final, Literal

from pydantic import BaseModel, Field, ValidatorFunctionWrapHandler, WrapValidator

from processors.definitions.problems import Duration, Strict
from processors.limits import DAY, HOUR, MAX_CASCADE_DEPTH, MINUTE, SECOND
from processors.port import Json
from processors.values import quote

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
POLICY_ONLY: Final = ("duplicate", "max_held", "breaker", "max_steps")


def _switch(value: Any, otherwise: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, bool):
        return value
    return value == "on" if value in ("on", "off") else otherwise(value)


def _only_a_switch(value: Any, _: ValidatorFunctionWrapHandler) -> Any:
    if not isinstance(value, bool) and value not in ("on", "off"):
        raise ValueError(f"must be `on` or `off`, not {quote(value)}")
    return value in (True, "on")


def _debounce(value: Any, otherwise: ValidatorFunctionWrapHandler) -> Any:
    if value is True or value == "on":
        raise ValueError("`debounce` has no default length: give one, such as 30s")
    return _switch(value, otherwise)


def _or_switch(written_as: Any) -> WrapValidator:
    return WrapValidator(_switch, json_schema_input_type=written_as | Literal["on", "off"] | bool)


Count = Annotated[int, Field(ge=0, le=2**53)]
Limit = Annotated[int, Field(ge=1, le=2**53)]
Length = Annotated[Duration, Field(gt=0)]
DepthLimit = Annotated[int, Field(ge=1, le=MAX_CASCADE_DEPTH)]
Switch = Annotated[bool, WrapValidator(_only_a_switch, json_schema_input_type=Literal["on", "off"] | bool)]
CountOrOff = Annotated[Count, _or_switch(Count)]
LimitOrOff = Annotated[Limit, _or_switch(Limit)]
DurationOrOff = Annotated[Duration, _or_switch(Duration)]

UNSET: Final[Any] = Field(default_factory=lambda: None)
"""The default of every setting. Only the keys that were written are ever read from these models."""


class BurstModel(Strict):
    limit: Limit = UNSET
    window: Length = UNSET


class CapsModel(Strict):
    email: CountOrOff = UNSET
    notification: CountOrOff = UNSET
    webhook: CountOrOff = UNSET
    update: CountOrOff = UNSET
    message: CountOrOff = UNSET


class BreakerModel(Strict):
    limit: Limit = UNSET
    window: Length = UNSET
    paced: LimitOrOff = UNSET


class PingPongModel(Strict):
    by: Literal["party", "conversation", "subject"] = UNSET
    limit: Annotated[int, Field(ge=2, le=2**31)] = UNSET
    gap: Length = UNSET


CapsOrOff = Annotated[CapsModel, _or_switch(CapsModel)]


class SharedSettings(Strict):
    no_change: Switch = UNSET
    auto_reply: Switch = UNSET
    self_trigger: Switch = UNSET
    cycle: Switch = UNSET
    max_depth: Annotated[DepthLimit, _or_switch(DepthLimit)] = UNSET
    cascade_budget: CountOrOff = UNSET
    debounce: Annotated[Duration, WrapValidator(_debounce, json_schema_input_type=str | float | Literal[False])] = UNSET
    cooldown: DurationOrOff = UNSET
    dedup: DurationOrOff = UNSET
    burst: Annotated[BurstModel, _or_switch(BurstModel)] = UNSET
    hold_for: Annotated[Length, _or_switch(Duration)] = UNSET
    hourly_caps: CapsOrOff = UNSET
    echo: DurationOrOff = UNSET
    ping_pong: Annotated[PingPongModel, _or_switch(PingPongModel)] = UNSET

    misplaced: ClassVar[dict[str, str]] = {
        "throttle": "`throttle` is set on a trigger",
        "own_message": "`own_message` is always on, and has no setting",
        "depth": "unknown key `depth`; did you mean `max_depth`?",
        "rate_cap": "unknown key `rate_cap`; did you mean `hourly_caps`?",
        **{name: f"`{name}` is for the whole workspace: set it in `policy`" for name in POLICY_ONLY},
    }


class GuardsModel(SharedSettings):
    """One workflow's own settings."""


class PolicyModel(SharedSettings):
    """The settings of a whole workspace."""

    duplicate: DurationOrOff = UNSET
    max_held: CountOrOff = UNSET
    breaker: Annotated[BreakerModel, _or_switch(BreakerModel)] = UNSET
    max_steps: LimitOrOff = UNSET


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


def written(value: Any) -> Any:
    """A checked model as the plain keys that were given."""
    if isinstance(value, BaseModel):
        return {name: written(getattr(value, name)) for name in value.model_fields_set}
    return value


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
    """The settings in force, from layers as `written` gives them. None or False is off."""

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


def _breaker(given: Json) -> Breaker:
    paced = max(1, given["limit"] // 2) if given["paced"] is True else _count(given["paced"])
    return Breaker(given["limit"], given["window"], paced)
