"""What led to a start, and the `cause` that carries it through the host and back.

A cause is `1.cascade.execution.depth.priority.path.check`. The path is a run of fixed-width (workflow, record) hashes,
the oldest first. The check is seeded by the workspace, so a cause that was cut, altered or made for another workspace
reads as none. It is no signature: a host that can forge one could as well leave it out.
"""

import re
from functools import lru_cache
from typing import Any, Final

from xxhash import xxh3_64_hexdigest, xxh32_hexdigest

from flowbrake.processors.model.limits import MAX_CAUSE_LENGTH

CODE_WIDTH: Final = 12
PAIR_WIDTH: Final = 2 * CODE_WIDTH
MAX_PATH_WIDTH: Final = 160 * PAIR_WIDTH  # with the rest of a cause, just under 4 KiB
CAUSE: Final = re.compile(
    r"(1\.([0-9a-f]{24,32})\.([0-9a-f]{36,44})\.([0-9]{1,15})\.([rl])\.((?:[0-9a-f]{24})+))\.([0-9a-f]{8})"
)


class Lineage:
    """`depth` is that of the causing execution, and the path ends with the step's own workflow. Never changed."""

    __slots__ = ("cascade", "depth", "low", "parent", "path")

    def __init__(self, cascade: str | None, parent: str | None, depth: int, low: bool, path: str) -> None:
        self.cascade = cascade
        self.parent = parent
        self.depth = depth
        self.low = low
        self.path = path

    def to_row(self) -> list[Any]:
        """The arguments that make it again."""
        return [self.cascade, self.parent, self.depth, self.low, self.path]

    def ends_in(self, workflow_code: str) -> bool:
        return self.path[-PAIR_WIDTH:-CODE_WIDTH] == workflow_code


def code_of(text: str) -> str:
    return xxh3_64_hexdigest(text.encode())[:CODE_WIDTH]


def write_cause(seed: int, cascade: str, execution: str, depth: int, low: bool, path: str) -> str:
    body = f"1.{cascade}.{execution}.{depth}.{'l' if low else 'r'}.{path[-MAX_PATH_WIDTH:]}"
    return f"{body}.{xxh32_hexdigest(body.encode(), seed)}"


def read_cause(seed: int, cause: object) -> Lineage | None:
    return _read(seed, cause) if isinstance(cause, str) and len(cause) <= MAX_CAUSE_LENGTH else None


@lru_cache(maxsize=256)  # in a storm, the same few come again and again
def _read(seed: int, cause: str) -> Lineage | None:
    match = CAUSE.fullmatch(cause)
    if match is None or xxh32_hexdigest(match[1].encode(), seed) != match[7]:
        return None
    return Lineage(match[2], match[3], int(match[4]), match[5] == "l", match[6])


def times_on_path(path: str, workflow_code: str) -> int:
    return sum([path.startswith(workflow_code, start) for start in range(0, len(path), PAIR_WIDTH)])


def loop_from(path: str, pair: str) -> list[str]:
    """The codes of the workflows from `pair` on; none if it is not on the path."""
    for start in range(len(path) - PAIR_WIDTH, -1, -PAIR_WIDTH):
        if path.startswith(pair, start):
            return [path[at : at + CODE_WIDTH] for at in range(start, len(path), PAIR_WIDTH)]
    return []
