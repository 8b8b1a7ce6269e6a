"""Work that may touch any number of executions. It is done in slices, and a stored job is what remains of it.

An *urgent* job must end before its workspace takes another input, as a cancellation must. A *background* job, such as a
release or a bulk start, lets the workspace's live work by. Other workspaces wait for neither.
"""

import heapq
from collections.abc import Callable, Iterator
from typing import Final, TypedDict, TypeVar

from flowbrake.processors.workspaces.queues import Queue
from flowbrake.processors.workspaces.workspace import Workspace

PAGE: Final = 128


class Progress(TypedDict, total=False):
    """How far `walk` has come."""

    last: str
    after: str
    done: bool


class Job(Progress, total=False):
    do: str
    at: int
    """When its input arrived, where the work depends on that."""
    now: int


AnyJob = TypeVar("AnyJob", bound=Job)
Worker = Callable[[Workspace, AnyJob], bool]
"""Works on a job while the slice lasts, changing it in place. True when it is done."""

URGENT: Final = Queue[Job]("U")
BACKGROUND: Final = Queue[Job]("J")


def begin(ws: Workspace, queue: Queue[Job], job: AnyJob, work: Worker[AnyJob]) -> None:
    """Does its first slice at once, unless others are ahead of it."""
    if not (URGENT.is_empty(ws) and queue.is_empty(ws) and work(ws, job)):
        rest: Job = job
        rest["now"] = ws.now
        queue.push(ws, rest, rest.get("at", ws.now))


def merged(ws: Workspace, prefixes: list[str], after: str) -> Iterator[tuple[str, str]]:
    """What follows the prefix, and the key, of the rows under these prefixes, in the order of the former.

    A key's row may have gone when it is reached.
    """
    return iter(heapq.merge(*[_paged(ws, prefix, after, max(2, PAGE // len(prefixes))) for prefix in prefixes]))


def _paged(ws: Workspace, prefix: str, after: str, size: int) -> Iterator[tuple[str, str]]:
    """Pages start small, or a slice would read one of each prefix in full."""
    while True:
        page = [(key[len(prefix) :], key) for key in ws.scan_rows(prefix, size, after + " ")]
        yield from page
        if len(page) < size:
            return
        after, size = page[-1][0], min(2 * size, PAGE)


def walk(ws: Workspace, progress: Progress, prefixes: list[str]) -> Iterator[str]:
    """The keys of `merged`, while the slice lasts. `progress` remembers the place."""
    progress["done"] = False
    for rest, key in merged(ws, prefixes, progress.get("after", "")):
        if rest > progress.get("last", rest):
            break
        if not ws.partition.may_go_on:
            return
        progress["after"] = rest
        yield key
    progress["done"] = True
