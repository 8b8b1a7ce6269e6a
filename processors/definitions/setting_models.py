"""How the guards' settings are written, in a policy and in a workflow's `guards`."""

from typing import Annotated, Any, ClassVar, Final, Literal

from pydantic import BaseModel, Field, ValidatorFunctionWrapHandler, WrapValidator

from flowbrake.processors.definitions.problems import Duration, Strict
from flowbrake.processors.model.limits import MAX_CASCADE_DEPTH
from flowbrake.processors.model.values import quote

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


def written(value: Any) -> Any:
    """A checked model as the plain keys that were given."""
    if isinstance(value, BaseModel):
        return {name: written(getattr(value, name)) for name in value.model_fields_set}
    return value
