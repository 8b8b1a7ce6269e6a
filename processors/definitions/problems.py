"""What is wrong with a document that a person wrote: where it is, and how to mend it."""

import re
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

NEAR = 0.75  # one wrong letter in four
LONGEST_CHOICE = 12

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


def unknown(what: str, word: object, known: Iterable[str], *, or_list: bool = False) -> str:
    """With `or_list`, where nothing is near and the choice is short, it names them all."""
    text, names = clip(str(word), 80), list(known)
    if (meant := _nearest(text.lower(), names)) is not None:
        return f"unknown {what} `{text}`; did you mean `{meant}`?"
    if or_list and 0 < len(names) <= LONGEST_CHOICE:
        return f"unknown {what} `{text}`; use one of " + ", ".join(f"`{name}`" for name in names)
    return f"unknown {what} `{text}`"


def _nearest(word: str, names: list[str]) -> str | None:
    """A slip of the keys, or else a name that has the word as a part, or is a part of it: `email` for `send_email`."""
    by_lower = {name.lower(): name for name in names}
    letters, parts = sorted(word), _parts(word)
    near = get_close_matches(word, by_lower, n=1, cutoff=NEAR)
    near = near or [name for name in by_lower if len(name) == len(word) and sorted(name) == letters]
    near = near or [name for name in by_lower if name in parts or (word in name and word in _parts(name))]
    return by_lower[get_close_matches(word, near, n=1, cutoff=0)[0]] if near else None


def _parts(name: str) -> list[str]:
    """Of three letters or more, since `on` and `to` say nothing."""
    return re.findall(r"[^\W_]{3,}", name)


class Strict(BaseModel):
    """A mapping in which an unknown key is an error that names a valid one that is near."""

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
                messages = {
                    str(key): cls.misplaced.get(key) or unknown("key", key, known, or_list=True) for key in strangers
                }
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
