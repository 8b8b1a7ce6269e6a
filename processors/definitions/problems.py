"""What is wrong with a document that a person wrote: where it is, and how to mend it."""

from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from flowbrake.processors.model.clock import parse_duration
from flowbrake.processors.model.events import whole_number_as_text
from flowbrake.processors.model.limits import MAX_ID_LENGTH
from flowbrake.processors.model.values import clip, quote

Path = tuple[str | int, ...]
Model = TypeVar("Model", bound=BaseModel)

Duration = Annotated[int, BeforeValidator(parse_duration, json_schema_input_type=str | float)]
Id = Annotated[
    str,
    Field(min_length=1, max_length=MAX_ID_LENGTH),
    BeforeValidator(whole_number_as_text, json_schema_input_type=str | int),
]

EXPECTED = {
    "model_type": "a mapping",
    "model_attributes_type": "a mapping",
    "dict_type": "a mapping",
    "list_type": "a list",
    "string_type": "text",
    "int_type": "a whole number",
    "bool_type": "true or false",
}


class Problem(NamedTuple):
    path: Path
    message: str

    def __str__(self) -> str:
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path)
        return f"{place.removeprefix('.')}: {self.message}" if place else self.message


class InvalidDefinition(Exception):
    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("; ".join(map(str, problems[:10])))
        self.problems = problems

    def under(self, *path: str | int) -> list[Problem]:
        return [Problem((*path, *problem.path), problem.message) for problem in self.problems]


def unknown(what: str, word: object, known: Iterable[str]) -> str:
    text = clip(str(word), 80)
    nearest = get_close_matches(text.lower(), list(known), n=1, cutoff=0)
    return f"unknown {what} `{text}`" + (f"; did you mean `{nearest[0]}`?" if nearest else "")


class Strict(BaseModel):
    """A mapping in which an unknown key is an error that names the nearest valid one."""

    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)
    misplaced: ClassVar[dict[str, str]] = {}
    """Keys that are valid elsewhere, and what to say of each."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and cls.model_config["extra"] == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            strangers = [key for key in given if key not in known][:10]
            if strangers:
                messages = {str(key): cls.misplaced.get(key) or unknown("key", key, known) for key in strangers}
                raise PydanticCustomError("unknown_keys", "unknown keys", {"messages": messages})
        return given


def validate(model: type[Model], document: object) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        problems = [problem for detail in error.errors() for problem in _explain(detail, document)]
        raise InvalidDefinition(problems) from None


def _explain(error: ErrorDetails, document: object) -> Iterator[Problem]:
    kind, context, given = error["type"], error.get("ctx", {}), error["input"]
    path = _within(document, error["loc"])
    if kind == "unknown_keys":
        yield from (Problem((*path, key), message) for key, message in context["messages"].items())
    elif kind == "missing":
        yield Problem(path, f"`{error['loc'][-1]}` is missing")
    elif kind == "union_tag_not_found":
        yield Problem(path, "`do` is missing: it says what kind of step this is")
    elif kind == "union_tag_invalid":
        kinds = context["expected_tags"].replace("'", "").split(", ")
        yield Problem((*path, "do"), unknown("step", context["tag"], kinds))
    elif kind == "value_error":
        yield Problem(path, str(context["error"]))
    elif kind == "too_long":
        yield Problem(path, f"has {context['actual_length'] or 'more'} entries; the limit is {context['max_length']}")
    elif kind in EXPECTED:
        yield Problem(path, f"must be {EXPECTED[kind]}, not {'empty' if given is None else quote(given)}")
    else:
        yield Problem(path, f"{error['msg'].replace('Input should', 'must')}, not {quote(given)}")


def _within(document: Any, location: Path) -> Path:
    """Leaves out what pydantic adds to a location, such as the name of a union's member."""
    path = []
    for part in location:
        in_list = isinstance(document, list) and isinstance(part, int)
        if in_list or (isinstance(document, dict) and part in document):
            document = document[part]
            path.append(part)
    return tuple(path)
