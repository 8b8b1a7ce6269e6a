"""The forms in which a setting can be written, as pydantic checks them.

They are values and not classes, so that a compiled module can say how its setting is written.
"""

from typing import Annotated, Any, Final, Literal

from pydantic import BaseModel, Field, ValidatorFunctionWrapHandler, WrapValidator, create_model

from flowbrake.processors.definitions.problems import Duration, Strict
from flowbrake.processors.model.values import quote

UNSET: Final[Any] = Field(default_factory=lambda: None)
"""The default of every setting's field. Only the keys that were written are ever read from these models."""


def whole_number(least: int, most: int = 2**53) -> Any:
    return Annotated[int, Field(ge=least, le=most)]


def one_of(*words: str) -> Any:
    return Literal[words]


def group(name: str, **forms: Any) -> Any:
    """A mapping in which each key may be left out."""
    fields: dict[str, Any] = {key: (form, UNSET) for key, form in forms.items()}
    return create_model(name, __base__=Strict, **fields)


def whole(name: str, **forms: Any) -> Any:
    """A mapping that needs every key."""
    fields: dict[str, Any] = {key: (form, ...) for key, form in forms.items()}
    return create_model(name, __base__=Strict, **fields)


def _switch(value: Any, otherwise: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, bool):
        return value
    return value == "on" if value in ("on", "off") else otherwise(value)


def or_switch(form: Any, *words: str) -> Any:
    """That form or one of these words, or `off`, or `on` for the default."""

    def read(value: Any, otherwise: ValidatorFunctionWrapHandler) -> Any:
        return value if value in words else _switch(value, otherwise)

    return Annotated[form, WrapValidator(read, json_schema_input_type=form | one_of("on", "off", *words) | bool)]


def switch_or(*words: str) -> Any:
    def read(value: Any, _: ValidatorFunctionWrapHandler) -> Any:
        if value in words:
            return value
        if not isinstance(value, bool) and value not in ("on", "off"):
            choices = ", ".join(f"`{word}`" for word in (*words, "on"))
            raise ValueError(f"must be {choices} or `off`, not {quote(value)}")
        return value in (True, "on")

    return Annotated[Any, WrapValidator(read, json_schema_input_type=one_of("on", "off", *words) | bool)]


def or_off(form: Any, advice: str) -> Any:
    """For a setting that has no default, and so can't be merely `on`. `advice` says that."""

    def read(value: Any, otherwise: ValidatorFunctionWrapHandler) -> Any:
        if value is True or value == "on":
            raise ValueError(advice)
        return _switch(value, otherwise)

    return Annotated[form, WrapValidator(read, json_schema_input_type=form | Literal["off", False])]


def length_or_off(name: str, example: str) -> Any:
    return or_off(Duration, f"`{name}` has no default length: give one, such as {example}")


SWITCH: Final[Any] = switch_or()
COUNT: Final[Any] = whole_number(0)
LIMIT: Final[Any] = whole_number(1)
DURATION: Final[Any] = Duration
LENGTH: Final[Any] = Annotated[Duration, Field(gt=0)]


def as_given(value: Any) -> Any:
    """A checked model as the plain keys that were given."""
    if isinstance(value, BaseModel):
        return {name: as_given(getattr(value, name)) for name in value.model_fields_set}
    if isinstance(value, dict):
        return {name: as_given(item) for name, item in value.items()}
    return value
