"""Executions that a command names one by one, so that it covers nothing that its sender hasn't seen.

A name is an execution's id, or the id of one of its log entries. The latter stands for the execution only while that
entry is its last: once it has been released, or held anew, the name covers nothing.
"""

from collections.abc import Iterator
from typing import Final

from flowbrake.processors.executions import execution
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.workspaces import jobs
from flowbrake.processors.workspaces.workspace import Workspace

MAX_LISTED: Final = 10_000  # as many as fit in one input


class ListedJob(jobs.Job, total=False):
    listed: list[str]
    """The names that it has yet to reach."""


def load(ws: Workspace, name: str) -> Execution | None:
    id, is_of_an_entry, entry = name.partition("-e")
    ex = execution.load(ws, id)
    return None if ex is None or (is_of_an_entry and entry != str(ex.entries)) else ex


def walk(ws: Workspace, job: ListedJob) -> Iterator[Execution]:
    """In the order given, while the slice lasts."""
    names, reached = job["listed"], 0
    while reached < len(names) and ws.partition.may_go_on:
        ex = load(ws, names[reached])
        reached += 1
        if ex is not None:
            yield ex
    job["listed"] = names[reached:]
    job["done"] = reached == len(names)
