"""What is wrong with the files, gathered so that all of it is told at once."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import click

from flowbrake.files import MAX_PROBLEMS_SHOWN, Document, FileProblem
from flowbrake.processors.definitions.problems import Problem
from flowbrake.processors.model.port import Json


class Fault(NamedTuple):
    kind: Literal["unreadable", "invalid"]
    workflows: list[str]
    detail: str
    """It begins with the file and the line."""


class WrongFiles(click.ClickException):
    exit_code = 1


class UnreadableFiles(WrongFiles):
    exit_code = 2


def faults_in(document: Document, problems: Iterable[Problem]) -> list[Fault]:
    return [Fault("invalid", _owners(document.value, each), str(each)) for each in document.locate(problems)]


def refuse_if_any(faults: list[Fault], consequence: str | None = None) -> None:
    if not faults:
        return
    lines = [fault.detail for fault in faults[:MAX_PROBLEMS_SHOWN]]
    if len(faults) > len(lines):
        lines.append(f"and {len(faults) - len(lines):,} more.")
    kind = UnreadableFiles if any(fault.kind == "unreadable" for fault in faults) else WrongFiles
    raise kind("\n".join([*lines, consequence] if consequence else lines))


def _owners(content: Json, problem: FileProblem) -> list[str]:
    """The workflow that a problem lies in, if it lies in one that has an id."""
    match problem.path:
        case ("workflows", int(n), *_):
            match content["workflows"][n]:
                case {"id": str(name) | int(name)}:
                    return [str(name)]
    return []
