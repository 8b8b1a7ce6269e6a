"""`flowbrake check`"""

import json
from pathlib import Path

import click

from flowbrake.analysis import Finding, TriggerGraph, find_notes, find_warnings, to_mermaid
from flowbrake.analysis.spelling import changed_meanings
from flowbrake.files import Document, FileProblem, RefusedFile, UnreadableFile, load_workspace
from flowbrake.printable import printable
from flowbrake.processors.model.port import Json


@click.command("check")
@click.argument("workspace", type=click.Path(path_type=Path))
@click.option("--strict", is_flag=True, help="Exit with 1 if there are warnings. Notes never fail.")
@click.option("--json", "as_json", is_flag=True, help="Print errors, warnings and notes as one JSON object.")
@click.option("--graph", "as_graph", is_flag=True, help="Print what triggers what, in Mermaid; warnings go to stderr.")
def command(workspace: Path, strict: bool, as_json: bool, as_graph: bool) -> None:
    """Show what publishing WORKSPACE would refuse or warn of.

    The warnings are of loops, chains and hand-offs that will be cut, jumps that can't land, and workflows that
    message one customer twice or disagree about a field. The notes are of what may be meant, such as a window that
    drops a customer's second message.
    """
    if as_json and as_graph:
        raise click.UsageError("--json and --graph both print to standard output: give one of them.")
    try:
        graph = TriggerGraph(load_workspace(workspace))
    except (RefusedFile, UnreadableFile) as error:
        if as_json:
            _print_json(_errors(workspace, error), [], [])
        raise
    warnings, notes = find_warnings(graph), find_notes(graph)
    if workspace.is_file():  # a pipe can't be read again
        raw = workspace.read_bytes()
        notes += changed_meanings(raw.decode(json.detect_encoding(raw)))
    if as_json:
        _print_json([], warnings, notes)
    else:
        if as_graph:
            click.echo(to_mermaid(graph), nl=False)
        for warning in warnings:
            click.echo(f"{click.style('warning', fg='yellow')}: {warning}\n", err=as_graph)
        for note in notes:
            click.echo(f"{click.style('note', fg='cyan')}: {note}\n", err=as_graph)
        summary = f"{_count(len(graph.workflows), 'workflow')}, {_count(len(warnings), 'warning')}"
        click.echo(printable(f"{workspace}: {summary}."), err=as_graph)
    if strict and warnings:
        raise SystemExit(1)


def _count(number: int, noun: str) -> str:
    return f"{format(number, ',') if number else 'no'} {noun}{'' if number == 1 else 's'}"


def _print_json(errors: list[Json], warnings: list[Finding], notes: list[Finding]) -> None:
    findings = {"errors": errors, "warnings": warnings, "notes": notes}
    click.echo(json.dumps(findings, default=Finding.as_json))


def _errors(file: Path, error: RefusedFile | UnreadableFile) -> list[Json]:
    if isinstance(error, UnreadableFile):
        return [{"kind": "unreadable", "workflows": [], "detail": error.message}]
    try:
        document = Document(file).value if file.is_file() else {}  # a pipe can't be read again
    except RefusedFile:  # it is past a limit, and isn't parsed to its end
        document = {}
    return [{"kind": "invalid", "workflows": _owners(document, it), "detail": str(it)} for it in error.problems]


def _owners(document: Json, problem: FileProblem) -> list[str]:
    """The workflow that a problem lies in, if it lies in one that has an id."""
    match problem.path:
        case ("workflows", int(n), *_) if document:
            match document["workflows"][n]:
                case {"id": str(name) | int(name)}:
                    return [str(name)]
    return []
