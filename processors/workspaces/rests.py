"""After costly work a workspace rests until its next slice: its inputs are stored, and its neighbours' go by."""

from typing import Final

from flowbrake.processors.workspaces.queues import Queue
from flowbrake.processors.workspaces.workspace import Workspace

RESTS: Final = Queue[bool]("Z")  # one at most


def begin(ws: Workspace) -> None:
    if RESTS.is_empty(ws):
        RESTS.push(ws, True, ws.now)


def is_resting(ws: Workspace) -> bool:
    return not RESTS.is_empty(ws)


def end(ws: Workspace) -> None:
    if is_resting(ws):
        RESTS.pop(ws)
