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


def _switch(value: Any, otherwise: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, bool):
        return value
    return value == "on" if value in ("on", "off") else otherwise(value)


def or_switch(form: Any) -> Any:
    """That form, or `off`, or `on` for the default."""
    return Annotated[form, WrapValidator(_switch, json_schema_input_type=form | Literal["on", "off"] | bool)]


def length_or_off(name: str, example: str) -> Any:
    """For a window that has no default length."""

    def read(value: Any, otherwise: ValidatorFunctionWrapHandler) -> Any:
        if value is True or value == "on":
            raise ValueError(f"`{name}` has no default length: give one, such as {example}")
        return _switch(value, otherwise)

    return Annotated[Duration, WrapValidator(read, json_schema_input_type=str | float | Literal[False])]


def _only_a_switch(value: Any, _: ValidatorFunctionWrapHandler) -> Any:
    if not isinstance(value, bool) and value not in ("on", "off"):
        raise ValueError(f"must be `on` or `off`, not {quote(value)}")
    return value in (True, "on")


SWITCH: Final[Any] = Annotated[bool, WrapValidator(_only_a_switch, json_schema_input_type=Literal["on", "off"] | bool)]
COUNT: Final = whole_number(0)
LIMIT: Final = whole_number(1)
DURATION: Final[Any] = Duration
LENGTH: Final[Any] = Annotated[Duration, Field(gt=0)]


def as_given(value: Any) -> Any:
    """A checked model as the plain keys that were given."""
    if isinstance(value, BaseModel):
        return {name: as_given(getattr(value, name)) for name in value.model_fields_set}
    return value
