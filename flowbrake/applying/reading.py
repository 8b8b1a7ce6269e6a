"""Reads many files, sorts them by kind, and joins those of one workspace."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from flowbrake.applying.faults import Fault, faults_in, refuse_if_any
from flowbrake.applying.folders import Found
from flowbrake.applying.written import WrittenWorkspace
from flowbrake.files import Document, RefusedFile, UnreadableFile, platform_of, workspace_of
from flowbrake.processors.definitions.problems import InvalidDefinition, Problem
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.language import compile_workspace
from flowbrake.processors.model.port import Json

PLATFORM_KEYS: Final = {"defaults", "ceilings", "workspaces"}
WORKSPACE_KEYS: Final = {"workspace", "policy", "workflows"}


@dataclass
class Files:
    workspaces: dict[str, WrittenWorkspace] = field(default_factory=dict)
    scenarios: list[WrittenWorkspace] = field(default_factory=list)
    """Each stands alone."""
    platforms: list[Document] = field(default_factory=list)
    passed_over: list[Document] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    """Those that hold under any policy. What is at fault is left out of the rest."""
    is_whole: bool = True
    """False if a whole file was left out, and with it perhaps a policy."""


def read_files(found: Iterable[Found], *, with_scenarios: bool) -> Files:
    """Without scenarios, one counts as a workspace file only if it is named, and itself names a workspace."""
    files = Files()
    for path, is_named in found:
        if (document := open_document(files, path)) is None:
            continue
        keys = document.value.keys()
        if keys & PLATFORM_KEYS and not keys & WORKSPACE_KEYS:
            files.platforms.append(document)
        elif {"$schema", "properties"} <= keys and not is_named:  # what `flowbrake schema` prints
            continue
        elif "timeline" in keys and not (with_scenarios or (is_named and "workspace" in keys)):
            files.passed_over.append(document)
        else:
            _take(files, document, stands_alone=with_scenarios and "timeline" in keys)
    return files


def open_document(files: Files, path: Path, usual_key: str = "`workflows:`") -> Document | None:
    """None, with the fault noted, if it can't be read."""
    try:
        return Document(path, usual_key)
    except (UnreadableFile, RefusedFile) as error:
        files.faults.append(Fault("invalid" if isinstance(error, RefusedFile) else "unreadable", [], error.message))
        files.is_whole = False
        return None


def read_one(path: Path) -> WrittenWorkspace:
    """Raises unless it is a sound workspace file, or a scenario."""
    files = Files()
    _take(files, Document(path), stands_alone=False)
    refuse_if_any(files.faults)
    return next(iter(files.workspaces.values()))


def _take(files: Files, document: Document, *, stands_alone: bool) -> None:
    is_scenario = "timeline" in document.value
    content = workspace_of(document.value) if is_scenario else document.value
    workflows, problems = _compile(content)
    platform = None
    try:
        platform = platform_of(document.value) if is_scenario else None
    except InvalidDefinition as error:
        workflows, problems = None, problems + error.problems
    files.faults += faults_in(document, problems)
    if workflows is None:
        files.is_whole = False
        return
    written = WrittenWorkspace(str(content["workspace"]), platform)
    if stands_alone:
        files.scenarios.append(written)
    else:
        written = files.workspaces.setdefault(written.name, written)
    files.faults += written.add(document, content.get("policy"), workflows)


def _compile(content: Json) -> tuple[dict[int, Workflow] | None, list[Problem]]:
    """The sound workflows by their place in the list, or None if more than single workflows is wrong."""
    try:
        return dict(enumerate(compile_workspace(content, is_stored=True).values())), []
    except InvalidDefinition as error:
        problems = error.problems
    if not all(path[:1] == ("workflows",) and len(path) > 1 for path, _ in problems):
        return None, problems
    wrong = {path[1] for path, _ in problems}
    sound = {n: definition for n, definition in enumerate(content["workflows"]) if n not in wrong}
    compiled = compile_workspace(content | {"workflows": list(sound.values())}, is_stored=True)
    return dict(zip(sound, compiled.values(), strict=True)), problems
