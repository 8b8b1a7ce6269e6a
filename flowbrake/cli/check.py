"""`flowbrake check`"""

import json
from pathlib import Path
from typing import NamedTuple

import click

from flowbrake.analysis import Finding, TriggerGraph, find_notes, find_warnings, to_mermaid
from flowbrake.analysis.spelling import changed_meanings
from flowbrake.applying.faults import Fault, faults_in, refuse_if_any
from flowbrake.applying.folders import find_files
from flowbrake.applying.reading import Files, open_document, read_files
from flowbrake.applying.remote import NO_TERMS
from flowbrake.applying.report import count
from flowbrake.applying.written import WrittenWorkspace
from flowbrake.files import Document, UnreadableFile
from flowbrake.printable import printable
from flowbrake.processors.definitions.platform import Platform
from flowbrake.processors.definitions.problems import InvalidDefinition
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.port import Json


class Checked(NamedTuple):
    written: WrittenWorkspace
    warnings: list[Finding]
    notes: list[Finding]

    @property
    def files(self) -> list[str]:
        return [document.file for document in self.written.documents]


@click.command("check")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--platform", "platform_file", type=click.Path(path_type=Path), help="Check under this platform file.")
@click.option("--strict", is_flag=True, help="Exit with 1 if there are warnings. Notes never fail.")
@click.option("--json", "as_json", is_flag=True, help="Print errors, warnings and notes as one JSON object.")
@click.option("--graph", "as_graph", is_flag=True, help="Print what triggers what, in Mermaid; warnings go to stderr.")
def command(paths: tuple[Path, ...], platform_file: Path | None, strict: bool, as_json: bool, as_graph: bool) -> None:
    """Show what publishing these files and folders would refuse or warn of.

    The warnings are of loops, chains and hand-offs that will be cut, jumps that can't land, and workflows that
    message one customer twice or disagree about a field. The notes are of what may be meant, such as a window that
    drops a customer's second message.
    """
    if as_json and as_graph:
        raise click.UsageError("--json and --graph both print to standard output: give one of them.")
    try:
        files = read_files(find_files(paths), with_scenarios=True)
    except UnreadableFile as error:
        files = Files(faults=[Fault("unreadable", [], error.message)])
    policies = _policies_in_force(files, _platform(files, platform_file))
    if files.faults and as_json:
        click.echo(json.dumps({"errors": [fault._asdict() for fault in files.faults], "warnings": [], "notes": []}))
    refuse_if_any(files.faults)
    if as_graph and len(policies) != 1:
        raise click.UsageError(f"--graph draws one workspace, and these files have {len(policies):,}.")

    results = []
    for written, policy in policies.items():
        graph = TriggerGraph({"policy": policy}, compiled=written.workflows)
        results.append(Checked(written, find_warnings(graph), find_notes(graph) + _spelling(written)))
        if as_graph:
            click.echo(to_mermaid(graph), nl=False)
    is_one_file = len(paths) == 1 and not paths[0].is_dir() and len(results) == 1
    if as_json:
        _print_json(results, says_where=not is_one_file)
    else:
        _print_text(results, str(paths[0]) if is_one_file else None, err=as_graph)
    if strict and any(result.warnings for result in results):
        raise SystemExit(1)


def _platform(files: Files, named: Path | None) -> Platform | None:
    """The one that is named, or else the only one among the files."""
    found = [_read_platform(files, document) for document in files.platforms]
    if named is not None:
        document = open_document(files, named, "`ceilings:`")
        return None if document is None else _read_platform(files, document)
    if len(found) > 1 and (files.workspaces or files.scenarios):
        raise click.UsageError("There are several platform files among these: choose one with --platform.")
    return found[0] if found else None


def _read_platform(files: Files, document: Document) -> Platform | None:
    try:
        return Platform(LANGUAGE, document.value)
    except InvalidDefinition as error:
        files.faults += [fault for fault in faults_in(document, error.problems) if fault not in files.faults]
        files.is_whole = False
        return None


def _policies_in_force(files: Files, usual: Platform | None) -> dict[WrittenWorkspace, Json]:
    """Adds the faults that depend on them."""
    policies = {}
    for written in (*files.workspaces.values(), *files.scenarios):
        platform = written.platform or usual
        terms = platform.terms_for(written.name) if platform else NO_TERMS
        policies[written] = LANGUAGE.policy_over(terms.defaults, written.policy or {})
        if files.is_whole:  # or the calendar that seems to be missing may be in a file that was left out
            files.faults += [fault for faults in written.objections(policies[written]).values() for fault in faults]
            files.faults += written.excess(terms, list(written.workflows), [])
    return policies


def _spelling(written: WrittenWorkspace) -> list[Finding]:
    return [
        Finding(note.kind, note.workflows, f"{document.file}, {note.detail}") if len(written.documents) > 1 else note
        for document in written.documents
        for note in changed_meanings(document.text)
    ]


def _print_text(results: list[Checked], only_file: str | None, *, err: bool) -> None:
    for result in results:
        where = "" if only_file else printable(f"{', '.join(result.files)}: ")
        for warning in result.warnings:
            click.echo(f"{where}{click.style('warning', fg='yellow')}: {warning}\n", err=err)
        for note in result.notes:
            click.echo(f"{where}{click.style('note', fg='cyan')}: {note}\n", err=err)
    workflows = count(sum(len(result.written.workflows) for result in results), "workflow")
    warnings = count(sum(len(result.warnings) for result in results), "warning")
    click.echo(printable(f"{only_file or count(len(results), 'workspace')}: {workflows}, {warnings}."), err=err)


def _print_json(results: list[Checked], *, says_where: bool) -> None:
    findings: dict[str, list[Json]] = {"errors": [], "warnings": [], "notes": []}
    for result in results:
        where = {"workspace": result.written.name, "files": result.files} if says_where else {}
        findings["warnings"] += [warning.as_json() | where for warning in result.warnings]
        findings["notes"] += [note.as_json() | where for note in result.notes]
    click.echo(json.dumps(findings))
