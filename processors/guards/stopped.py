"""Holds all of a workspace's work from `workspace.pause` to `workspace.resume`. Nothing else lets any of it go."""

from typing import Final

from flowbrake.processors.executions import outputs
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import HELD_QUEUES, Hold
from flowbrake.processors.guards.kit.guard import EVERY_WAY, Guard
from flowbrake.processors.model.limits import MINUTE
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspaces.workspace import Workspace

SHORTEST_REPRIEVE: Final = 5 * MINUTE  # so that a long stop doesn't wake each `try` all the time


def queue(ws: Workspace) -> str:
    return HELD_QUEUES.key(ws.scope, "s")


class HeldByStop(Hold):
    def queues(self, ws: Workspace, ex: Execution) -> list[str]:
        return [queue(ws)]

    def action(self, ex: Execution) -> Json:
        return outputs.command("workspace.resume")


REASON: Final = HeldByStop("workspace_paused", "The whole workspace was paused", "workspace.resume")


def result_due(ws: Workspace, timeout: int) -> int:
    """A host may keep a paused workspace's steps back, so its time to answer begins again with the resumption."""
    if ws.stopped_by is not None:
        return ws.now + max(timeout, SHORTEST_REPRIEVE)
    return ws.standing.get("resumed_at", -timeout) + timeout


class Stopped(Guard):
    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        if ws.stopped_by is None:
            return None
        return REASON.verdict(f"{ws.stopped_by} paused the whole workspace; this goes on when it is resumed")


GUARD: Final = Stopped(meets=EVERY_WAY)
