"""Writes live workspaces into a folder: each workflow into the file that has it, and only files that differ."""

import hashlib
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final

import orjson

from flowbrake.applying.faults import refuse_if_any
from flowbrake.applying.folders import Found, files_in
from flowbrake.applying.reading import read_files
from flowbrake.applying.remote import LiveWorkspace
from flowbrake.applying.written import WrittenWorkspace
from flowbrake.files import MAX_FILE_BYTES
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import same
from flowbrake.yamltext import to_yaml

PLAIN_NAME: Final = re.compile(r"(?!(?:con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,99}")  # those are Windows'
FILE_BYTES: Final = MAX_FILE_BYTES // 8  # as compact JSON; indented, it takes several times as much


def content_of(live: LiveWorkspace) -> Json:
    workflows = [live.workflows[id].definition for id in sorted(live.workflows)]
    return {"workspace": live.name, **({"policy": live.policy} if live.policy else {}), "workflows": workflows}


def export(workspaces: list[LiveWorkspace], folder: Path) -> Iterator[Path]:
    """Gives each file that it writes. Raises `OSError`."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {path.resolve(): path for path in files_in(folder) if path.exists()}
    present = read_files([Found(path, False) for path in paths.values()], with_scenarios=False)
    refuse_if_any(present.faults, "Nothing was written. Mend or remove these files, or export to another folder.")
    for live in workspaces:
        written = present.workspaces.get(live.name)
        was = {Path(document.file): document.value for document in written.documents} if written else {}
        for path, content in _divide(live, written, folder):
            if not same(content, was.get(path)):
                _write(path, content)
                yield path


def _divide(live: LiveWorkspace, written: WrittenWorkspace | None, folder: Path) -> Iterator[tuple[Path, Json]]:
    """Each new file's name is chosen once the one before has been written."""
    homeless = {id: live.workflows[id].definition for id in sorted(live.workflows)}
    contents: list[tuple[Path | None, Json]] = []
    for document in written.documents if written else ():
        content = dict(document.value)
        if "workflows" in content:
            ids = [str(definition["id"]) for definition in content["workflows"]]
            content["workflows"] = [homeless.pop(id) for id in ids if id in homeless]
        if content.get("policy") is not None:
            content["policy"] = live.policy
        contents.append((Path(document.file), content))
    contents = contents or [(None, {"workspace": live.name, "workflows": []})]
    if live.policy and not (written and written.policy is not None):
        path, first = contents[0]
        contents[0] = path, {"workspace": first["workspace"], "policy": None} | first | {"policy": live.policy}

    size = len(orjson.dumps(contents[-1][1]))
    for definition in homeless.values():
        size += (own_size := len(orjson.dumps(definition)))
        if size > FILE_BYTES:
            contents.append((None, {"workspace": live.name}))
            size = own_size
        contents[-1][1].setdefault("workflows", []).append(definition)
    for path, content in contents:
        yield path or _free_path(folder, live.name), content


def _free_path(folder: Path, workspace: str) -> Path:
    """A workspace's name is anybody's text. Where it isn't plain, a digest keeps `Acme`, `acme` and `a/cme` apart."""
    stem = workspace
    if not PLAIN_NAME.fullmatch(workspace):
        words = re.sub(r"[^a-z0-9]+", "-", workspace.lower())[:40].strip("-")
        stem = f"{words or 'workspace'}-{hashlib.sha256(workspace.encode()).hexdigest()[:8]}"
    path, number = folder / f"{stem}.yaml", 1
    while path.exists() or path.is_symlink():
        number += 1
        path = folder / f"{stem}.{number}.yaml"
    return path


def _write(path: Path, content: Json) -> None:
    """By way of a hidden file, so that an export that is cut off leaves no half of one."""
    is_json = path.suffix.lower() == ".json"
    text = json.dumps(content, indent=2, ensure_ascii=False) + "\n" if is_json else to_yaml(content)
    target = path.resolve()
    draft = target.with_name(".flowbrake-export")
    draft.write_bytes(text.encode())
    draft.replace(target)
