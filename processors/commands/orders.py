"""What the engine has put in a workspace's inbox for itself, to be done in its place among the inputs."""

from collections.abc import Callable
from typing import Any, Final

from flowbrake.processors.commands import erasing, policies, publishing, shadowing, wiping
from flowbrake.processors.commands.progress import Unfinished
from flowbrake.processors.definitions.platform import read_terms
from flowbrake.processors.executions.reasons import LEFT_SHADOW
from flowbrake.processors.model.names import Name
from flowbrake.processors.model.port import Json
from flowbrake.processors.pipeline import bulk, selections
from flowbrake.processors.workspaces.workspace import Deployed, Workspace


def _adopt_terms(ws: Workspace, terms: Json) -> None:
    listening = [workflow for _, workflow in sorted(ws.workflows.items()) if workflow.listens]
    policies.put_in_force(ws, ws.written_policy, read_terms(terms))
    if ws.live is None:
        shadowing.follow(ws)
        return
    for workflow in listening:
        if not workflow.listens:
            _leave_shadow(ws, workflow)


def _deploy(twin: Workspace, definition: Json, version: int, at: int) -> None:
    new = Deployed(twin, definition)
    old = twin.workflows.get(new.id)
    if old is not None and old.listens and not new.listens:
        _leave_shadow(twin, old)
    publishing.deploy(twin, new, version, "", at)


def _leave_shadow(twin: Workspace, workflow: Deployed) -> None:
    detail = f"`{workflow.id}` is no longer in shadow"
    bulk.cancel_pending(twin, workflow, None, LEFT_SHADOW, detail)
    selections.cancel(twin, selections.of_workflow(twin, workflow, None), LEFT_SHADOW, detail)


_BY_NAME: Final[dict[str, Callable[..., object]]] = {
    "terms": _adopt_terms,
    # Only a twin gets these.
    "stop": Workspace.stop,
    "deploy": _deploy,
    "remove": lambda twin, id: publishing.remove(twin, twin.workflows[id], ""),
    "move waits": publishing.move_waits,
    "erase": lambda twin, by, text: erasing.erase(twin, Name(by, text)),
    "end": lambda twin: wiping.wipe(twin, is_erasure=False),
    "erase all": lambda twin: wiping.wipe(twin, is_erasure=True),
}


def carry_out(ws: Workspace, order: list[Any]) -> bool:
    """False if it must be given again."""
    try:
        _BY_NAME[order[0]](ws, *order[1:])
    except Unfinished:
        return False
    return True
