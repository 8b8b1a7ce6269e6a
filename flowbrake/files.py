"""Workspace and scenario files: reading them, and saying where they are wrong.

Both errors are click's, so a command that lets one pass prints it and exits with the right status.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Final, NamedTuple, NoReturn

import click
import orjson

from flowbrake import oversize, yamltree
from flowbrake.jsonplaces import JsonPlaces
from flowbrake.printable import printable
from flowbrake.processors.definitions.platform import Platform
from flowbrake.processors.definitions.problems import InvalidDefinition, Problem
from flowbrake.processors.language import LANGUAGE, check_workspace
from flowbrake.processors.model.limits import MAX_DEPTH
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import nests_deeper
from flowbrake.yamltree import BadYaml, KeyPath

MAX_FILE_BYTES: Final = 16 << 20
SHORT_FILE: Final = 64 << 10  # is parsed to its end even if past a limit, so that all its problems are told at once
MAX_PROBLEMS_SHOWN: Final = 50
SCENARIO_KEYS: Final = ("about", "platform", "start", "world", "timeline", "until", "expect")
SCENARIO_WORKSPACE: Final = "demo"


class FileProblem(NamedTuple):
    file: str
    line: int
    path: KeyPath
    message: str

    def __str__(self) -> str:
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.path).removeprefix(".")
        return printable(f"{self.file}:{self.line}: {place}{': ' if place else ''}{self.message}")


class UnreadableFile(click.ClickException):
    """A file is missing, too large, or not in its format."""

    exit_code = 2


class RefusedFile(click.ClickException):
    """A file was read, and what it defines can't be published."""

    exit_code = 1

    def __init__(self, problems: list[FileProblem]) -> None:
        super().__init__(describe(problems))
        self.problems = problems


def describe(problems: list[FileProblem]) -> str:
    lines = [str(problem) for problem in problems[:MAX_PROBLEMS_SHOWN]]
    if len(problems) > len(lines):
        lines.append(f"and {len(problems) - len(lines):,} more.")
    return "\n".join(lines)


class Document:
    """The mapping in a YAML or JSON file, which knows the line of each of its parts."""

    def __init__(self, path: Path | str, usual_key: str = "`workflows:`") -> None:
        self.file = str(path)
        self.text = _read_text(Path(path))
        self._lines: dict[KeyPath, int] | None = None  # JSON's are looked for only when they are needed
        try:
            value = self._parse()
        except BadYaml as error:
            raise UnreadableFile(str(FileProblem(self.file, error.line, (), str(error)))) from error
        except oversize.Oversize as error:
            raise RefusedFile([FileProblem(self.file, error.line, error.path, str(error))]) from error
        if not isinstance(value, dict):
            found = "is empty" if value is None else "holds no mapping"
            raise UnreadableFile(printable(f"{self.file}:1: The file {found}. It needs keys such as {usual_key}."))
        self.value: Json = value

    def locate(self, problems: Iterable[Problem]) -> list[FileProblem]:
        located = [FileProblem(self.file, self.line_of(each.path), each.path, each.message) for each in problems]
        return sorted(located, key=lambda problem: problem.line)

    def line_of(self, path: KeyPath) -> int:
        """The line of that part or, where it isn't written, of the nearest that encloses it."""
        if self._lines is None:
            return self._json_places.line_of(path)
        while path and path not in self._lines:
            path = path[:-1]
        return self._lines.get(path, 1)

    def _parse(self) -> Any:
        # JSON is YAML too, but its own parser is a hundred times faster. What it balks at, the YAML parser explains.
        with suppress(ValueError, TypeError, RecursionError):
            value = json.loads(
                self.text, object_pairs_hook=_without_repeats, parse_constant=self._refuse_word, parse_float=_finite
            )
            orjson.dumps(value)  # refuses lone surrogates and huge whole numbers
            if not nests_deeper(value, MAX_DEPTH):
                return value
        value, self._lines = self._tree()
        return value

    def _refuse_word(self, word: str) -> NoReturn:
        """Some programs write NaN or Infinity into JSON, and YAML would take those for text."""
        line = self.text.count("\n", 0, self.text.find(word)) + 1
        raise BadYaml(line, f"{word} isn't a JSON number. Write null or, if it is text, put it in quotes.")

    def _tree(self) -> yamltree.Tree:
        is_json = self.text.lstrip().startswith("{")  # which may be indented with tabs
        text = self.text.replace("\t", " ") if is_json else self.text
        if len(text) <= SHORT_FILE:
            return yamltree.parse(text)
        oversize.skim(text)
        return yamltree.parse(text, lambda: oversize.Gauge().see)

    @cached_property
    def _json_places(self) -> JsonPlaces:
        return JsonPlaces(self.text)


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("a key is repeated")
    return mapping


def _finite(number: str) -> Any:
    return orjson.loads(number)  # which, unlike float(), refuses 1e999


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UnreadableFile(printable(f"{path} can't be read: {error.strerror}.")) from error
    if len(raw) > MAX_FILE_BYTES:
        raise UnreadableFile(printable(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB."))
    try:
        return raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise UnreadableFile(printable(f"{path}:{line}: This isn't UTF-8. Save the file as UTF-8.")) from error


def workspace_of(scenario: Json) -> Json:
    """The workspace file within a scenario."""
    return {"workspace": SCENARIO_WORKSPACE} | {key: part for key, part in scenario.items() if key not in SCENARIO_KEYS}


def platform_of(scenario: Json) -> Platform | None:
    """Raises `InvalidDefinition`."""
    try:
        return None if scenario.get("platform") is None else Platform(LANGUAGE, scenario["platform"])
    except InvalidDefinition as error:
        raise InvalidDefinition(error.under("platform")) from error


def load_platform(path: Path | str) -> Json:
    """The checked content of a platform file."""
    document = Document(path, "`ceilings:`")
    try:
        return Platform(LANGUAGE, document.value).document
    except InvalidDefinition as error:
        raise RefusedFile(document.locate(error.problems)) from error


def load_workspace(path: Path | str, platform: Json | None = None) -> Json:
    """The checked `{workspace, policy?, workflows}` of a workspace file, or of a scenario.

    Its workflows may rely on the defaults of a checked `platform`.
    """
    document = Document(path)
    is_scenario = "timeline" in document.value
    workspace = workspace_of(document.value) if is_scenario else document.value
    try:
        own = platform_of(document.value) if is_scenario else None
        check_workspace(workspace, own if platform is None else Platform(LANGUAGE, platform, is_stored=True))
    except InvalidDefinition as error:
        raise RefusedFile(document.locate(error.problems)) from error
    return workspace | {"workspace": str(workspace["workspace"])}
