"""What the engine has put in a workspace's inbox for itself, to be done in its place among the inputs."""

from collections.abc import Callable
from typing import Any, Final

from flowbrake.processors.commands import policies
from flowbrake.processors.definitions.platform import read_terms
from flowbrake.processors.model.port import Json
from flowbrake.processors.workspaces.workspace import Workspace


def adopt_terms(ws: Workspace, terms: Json) -> None:
    policies.put_in_force(ws, ws.written_policy, read_terms(terms))


_BY_NAME: Final[dict[str, Callable[..., None]]] = {"terms": adopt_terms}


def carry_out(ws: Workspace, order: list[Any]) -> bool:
    """False if it must be given again."""
    _BY_NAME[order[0]](ws, *order[1:])
    return True
