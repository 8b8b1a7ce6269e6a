"""An edit of a live workflow is saved beside it, as a workflow of its own: `welcome~v3-1` is one of version 3."""

import re
from collections.abc import Container, Mapping
from itertools import count
from typing import Final, NamedTuple

from flowbrake.console.history import WorkflowState
from flowbrake.processors.model.port import Json

_ID: Final = re.compile(r"(.+)~v([0-9]{1,15})-[0-9]+", re.DOTALL)


class Edit(NamedTuple):
    state: WorkflowState
    of: str
    base: int
    """The version that it was made from."""


def edit_named(id: str, workflows: Mapping[str, WorkflowState]) -> Edit | None:
    """One that has been published as it is, or whose original is gone, is a workflow like any other."""
    parts, state = _ID.fullmatch(id), workflows.get(id)
    if parts and state and not state.published and parts[1] in workflows:
        return Edit(state, parts[1], int(parts[2]))
    return None


def edits_of(workflow: str, workflows: Mapping[str, WorkflowState]) -> list[Edit]:
    return [edit for id in workflows if (edit := edit_named(id, workflows)) and edit.of == workflow]


def without_edits(workflows: Mapping[str, WorkflowState]) -> dict[str, Json]:
    """The definitions to check together. An edit will take its original's place, so the two never meet."""
    return {id: state.definition for id, state in workflows.items() if not edit_named(id, workflows)}


def new_edit_id(workflow: str, base: int, taken: Container[str]) -> str:
    return next(id for n in count(1) if (id := f"{workflow}~v{base}-{n}") not in taken)


def status_of(definition: Json) -> str:
    return str(definition.get("status", "published"))


def content_of(definition: Json, id: object = None) -> Json:
    """Without its status, which the buttons decide."""
    return {key: part for key, part in definition.items() if key != "status"} | ({} if id is None else {"id": id})


def with_status(definition: Json, status: str, id: object = None) -> Json:
    content = content_of(definition, id)
    return content if status == "published" else {"id": content["id"], "status": status} | content
