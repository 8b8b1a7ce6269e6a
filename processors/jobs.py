"""Work that may touch any number of executions. It is done in slices, and a stored job is what remains of it.

An *urgent* job must end before its workspace takes another input, as a cancellation must. A *background* job, such as a
release or a bulk start, lets the workspace's live work by. Other workspaces wait for neither.
"""

from collections.abc import Callable, Iterator
from typing import Final

from flowbrake.processors import keys, queues
from flowbrake.processors.model.port import Json
from flowbrake.processors.workspace import Workspace

Worker = Callable[[Workspace, Json], bool]
"""Works on a job while the slice lasts, changing it in place. True when it is done."""

BACKGROUND: Final = ("release", "bulk_start", "retime")
PAGE: Final = 128


def begin(ws: Workspace, job: Json, work: Worker) -> None:
    """Does its first slice at once, unless others are ahead of it."""
    queue = keys.BACKGROUND_JOB if job["do"] in BACKGROUND else keys.URGENT_JOB
    ahead = keys.URGENT_JOB in ws.ledger.queues or queue in ws.ledger.queues
    if ahead or not work(ws, job):
        job["now"] = ws.now
        queues.push(ws, queue, job)


def walk(ws: Workspace, job: Json, prefixes: list[str]) -> Iterator[str]:
    """The keys under these prefixes, merged in the order of what follows the prefix, while the slice lasts.

    The job remembers the place, and gets `done` when there are no more. A key's row may have gone when it is reached.
    """
    job["done"] = False
    while True:
        start = job.get("after", "") + " "
        page = sorted((key[len(prefix) :], key) for prefix in prefixes for key in ws.state.scan(prefix, PAGE, start))
        for rest, key in page[:PAGE]:
            if rest > job.get("last", rest):
                break
            if not ws.partition.may_go_on:
                return
            job["after"] = rest
            yield key
        else:
            if len(page) >= PAGE:
                continue
        job["done"] = True
        return
