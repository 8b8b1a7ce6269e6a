"""Reads what was typed, with the parser and the checks of `flowbrake check`, and says by line what is wrong."""

from collections.abc import Container, Iterable
from itertools import count
from typing import Any, Final, NamedTuple

import orjson

from flowbrake import yamltree
from flowbrake.files import MAX_PROBLEMS_SHOWN
from flowbrake.processors.definitions.problems import InvalidDefinition, Problem
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.limits import KIB, MAX_INPUT_BYTES
from flowbrake.processors.model.port import Json
from flowbrake.yamltree import BadYaml, KeyPath

MAX_VALUES: Final = 10_000  # parsing is slow, and happens in the server's own process


class Mistake(NamedTuple):
    line: int
    message: str


class Mistaken(Exception):
    def __init__(self, *mistakes: Mistake) -> None:
        super().__init__(*mistakes)
        self.mistakes = sorted(mistakes, key=lambda mistake: mistake.line)[:MAX_PROBLEMS_SHOWN]


def _counter() -> yamltree.Watch:
    values = count(1)

    def see(_path: KeyPath, _value: Any, line: int) -> None:
        if next(values) > MAX_VALUES:
            raise BadYaml(line, f"The editor takes {MAX_VALUES:,} values at most. Keep a longer text in a file.")

    return see


class Typed:
    """Raises `Mistaken`."""

    def __init__(self, text: str) -> None:
        text = text.removeprefix("\ufeff")
        too_long = Mistake(1, f"This is longer than the limit of {MAX_INPUT_BYTES // KIB} KiB.")
        if len(text) > MAX_INPUT_BYTES:
            raise Mistaken(too_long)
        self._root: KeyPath = ()
        is_json = text.lstrip().startswith("{")  # which may be indented with tabs
        try:
            self.value, self._lines = yamltree.parse(text.replace("\t", " ") if is_json else text, _counter)
        except BadYaml as error:
            raise Mistaken(Mistake(error.line, str(error))) from error
        if len(orjson.dumps(self.value)) > MAX_INPUT_BYTES:
            raise Mistaken(too_long)

    def descend(self, key: str | int) -> None:
        self.value, self._root = self.value[key], (*self._root, key)

    def mistaken(self, problems: Iterable[Problem]) -> Mistaken:
        return Mistaken(*(Mistake(self._line_of((*self._root, *each.path)), str(each)) for each in problems))

    def _line_of(self, path: KeyPath) -> int:
        return self._lines.get(path) or (self._line_of(path[:-1]) if path else 1)


def read_workflow(text: str, policy: Json, taken: Container[str]) -> Json:
    """`policy` is the one in force. It also takes one workflow as it is copied from a file, with its dash."""
    typed = Typed(text)
    if isinstance(typed.value, list) and len(typed.value) == 1:
        typed.descend(0)
    if isinstance(typed.value, list) or (isinstance(typed.value, dict) and "workflows" in typed.value):
        raise typed.mistaken([Problem((), "This page takes one workflow, with keys such as `id` and `steps`.")])
    layer = LANGUAGE.read_policy(policy)
    try:
        workflow = Workflow(LANGUAGE, typed.value, layer)
    except InvalidDefinition as error:
        raise typed.mistaken(error.problems) from error
    problems = workflow.objections(layer)
    if workflow.id in taken:
        problems.append(Problem(("id",), f"another workflow has the id `{workflow.id}`"))
    if problems:
        raise typed.mistaken(problems)
    return workflow.definition


def read_policy(text: str) -> Json:
    """It also takes a policy as it is copied from a file, under its key."""
    typed = Typed(text)
    if isinstance(typed.value, dict) and typed.value.keys() == {"policy"}:
        typed.descend("policy")
    try:
        LANGUAGE.read_policy(typed.value)
    except InvalidDefinition as error:
        raise typed.mistaken(error.problems) from error
    return typed.value or {}
