"""Keeps a workspace's twin supplied with its definitions, for as long as any of its work is in shadow.

The twin has every workflow, since one in shadow may call any other, and it starts only those that are in shadow.
"""

from typing import Any

from flowbrake.processors.definitions.settings import SHADOW
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import fingerprint
from flowbrake.processors.pipeline import listed
from flowbrake.processors.workspaces import inbox, rests
from flowbrake.processors.workspaces.inbox import INBOX
from flowbrake.processors.workspaces.workspace import Workspace


def tell_twin(ws: Workspace, *order: Any) -> None:
    inbox.push_order(ws.twin, ws.now, list(order))
    ws.rescheduled = True


def follow(ws: Workspace, at: int = 0) -> None:
    """After anything that may have changed a live workspace's definitions. No schedule fires before `at`."""
    is_whole = SHADOW.of(ws.settings)
    if not any(workflow.is_shadow or (is_whole and workflow.published) for workflow in ws.workflows.values()):
        dismiss_twin(ws)
        return
    given: Json = ws.standing.get("twin", {"terms": "", "versions": {}})
    policy = ws.partition.language.policy_over(ws.terms.defaults, ws.written_policy)
    terms = {"defaults": policy, "ceilings": ws.ceilings.written()}
    now = {"terms": fingerprint(terms), "versions": {id: it.version for id, it in sorted(ws.workflows.items())}}
    if now == given:
        return
    if not ws.has_a_twin and ws.stopped_by is not None:
        tell_twin(ws, "stop", ws.stopped_by)
    if now["terms"] != given["terms"]:
        tell_twin(ws, "terms", terms)
    for id in sorted(given["versions"].keys() - ws.workflows.keys()):
        tell_twin(ws, "remove", id)
    for id, workflow in sorted(ws.workflows.items()):
        if workflow.version != given["versions"].get(id):
            tell_twin(ws, "deploy", workflow.definition, workflow.version, at)
    ws.standing["twin"] = now
    ws.save_standing()


def dismiss_twin(ws: Workspace) -> None:
    if ws.standing.pop("twin", None) is not None:
        tell_twin(ws, "end")
        ws.save_standing()


def has_caught_up(ws: Workspace) -> bool:
    """Whether the twin has done all that it was given. If not, this one rests to let it."""
    if ws.live is not None or INBOX.is_empty(ws.twin):
        return True
    rests.begin(ws)
    return False


def is_meant_for_twin(ws: Workspace, arguments: Json) -> bool:
    """Whether a command's checked arguments name an execution in shadow."""
    names = [arguments["execution"]] if arguments.get("execution") else arguments.get("executions", [])
    return ws.has_a_twin and any(listed.load(ws.twin, str(name)) for name in names)
