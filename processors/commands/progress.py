"""For a command that needs more than one slice before it can be answered.

It stays at the head of its workspace's inbox, and is given again until it is done. A row says how far it has come.
Nothing else happens in the workspace meanwhile, and other workspaces go on.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Final

from flowbrake.processors.tables.table import Table
from flowbrake.processors.workspaces.jobs import Progress
from flowbrake.processors.workspaces.workspace import Workspace

KEYS_IN_A_PAGE: Final = 1024
KEYS_IN_A_UNIT: Final = 4


class Unfinished(Exception):
    """The slice is over, and the progress is stored."""


class Staged(Progress, total=False):
    stage: int
    found: int


Stage = Callable[[Staged], bool]
"""Works while the slice lasts. True when it is done."""

PROGRESS: Final = Table[Staged]("5")


def run(ws: Workspace, stages: Sequence[Stage]) -> int:
    """Raises `Unfinished`, or gives what the stages have `found`."""
    key = PROGRESS.key(ws.scope)
    progress = PROGRESS.get(ws, key) or {}
    for number in range(progress.get("stage", 0), len(stages)):
        progress["stage"] = number
        if not stages[number](progress):
            PROGRESS.put(ws, key, progress)
            raise Unfinished
        progress.pop("after", None)
    forget(ws)
    return progress.get("found", 0)


def forget(ws: Workspace) -> None:
    if PROGRESS.get(ws, key := PROGRESS.key(ws.scope)) is not None:
        PROGRESS.delete(ws, key)


def at_once(act: Callable[[], object]) -> Stage:
    def stage(progress: Staged) -> bool:
        act()
        return True

    return stage


def on_each_key(ws: Workspace, prefix: str, act: Callable[[str], object]) -> Stage:
    """Of any table."""

    def stage(progress: Staged) -> bool:
        for key in _keys(ws, prefix, progress.get("after", "")):
            if not ws.partition.may_go_on:
                return False
            progress["after"] = key
            act(key)
        return True

    return stage


def _keys(ws: Workspace, prefix: str, after: str) -> Iterator[str]:
    while True:
        page = ws.scan_any_rows(prefix, KEYS_IN_A_PAGE, after)
        for number, key in enumerate(page, 1):
            yield key
            ws.partition.spent += number % KEYS_IN_A_UNIT == 0
        if len(page) < KEYS_IN_A_PAGE:
            return
        after = page[-1]
