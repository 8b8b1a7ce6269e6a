"""Sees that a workspace is past a limit while its YAML is still being parsed, which is slow.

It counts low, so whatever it stops, publishing would refuse too.
"""

import re
from typing import Any, Final

from flowbrake.processors.model.limits import KIB, MAX_INPUT_BYTES, MAX_WORKFLOW_STEPS, MAX_WORKFLOWS
from flowbrake.processors.steps.kinds import KINDS
from flowbrake.yamltree import KeyPath

BRANCHES: Final = tuple(do for do, kind in KINDS.items() if kind.branches)
TOO_MANY_WORKFLOWS: Final = f"has more than {MAX_WORKFLOWS} entries; the limit is {MAX_WORKFLOWS}"

BLOCK_LIST: Final = re.compile(r"^workflows:[ \t]*(?:#.*)?\r?\n(?>(?:[ \t]*(?:#.*)?\r?\n)*)( *)- ", re.MULTILINE)
NEXT_KEY: Final = re.compile(r"^[^\s#-]", re.MULTILINE)
WORKFLOW_KEY: Final = r"\{? *(?:id|status|priority|triggers|conditions|cancel_on|guards|steps):\s"


class Oversize(Exception):
    def __init__(self, line: int, path: KeyPath, message: str) -> None:
        super().__init__(message)
        self.line = line
        self.path = path


def skim(text: str) -> None:
    """Counts workflows by their dashes, since the first thousand may take many seconds to parse."""
    if begins := BLOCK_LIST.search(text):
        ends = NEXT_KEY.search(text, begins.end())
        entry = re.compile(rf"^{begins[1]}- +{WORKFLOW_KEY}", re.MULTILINE)
        if len(entry.findall(text, begins.start(), ends.start() if ends else len(text))) > MAX_WORKFLOWS:
            raise Oversize(text.count("\n", 0, begins.start()) + 1, ("workflows",), TOO_MANY_WORKFLOWS)


class Gauge:
    """Is shown each value once it is whole, so the parts come before what holds them."""

    def __init__(self) -> None:
        self._bytes = 0
        self._steps = 0
        self._branches: set[KeyPath] = set()

    def see(self, path: KeyPath, value: Any, line: int) -> None:
        # What `<<` merges may be overridden, and so never be part of the workflow.
        if path[0] != "workflows" or len(path) < 2 or not isinstance(path[1], int) or "<<" in path:
            return
        if path[1] >= MAX_WORKFLOWS:
            raise Oversize(line, path[:1], TOO_MANY_WORKFLOWS)
        if len(path) == 2:
            self._bytes, self._steps, self._branches = 0, 0, set()
            return
        self._bytes += _least_bytes(path[-1], value)
        if self._bytes > MAX_INPUT_BYTES:
            raise Oversize(line, path[:2], f"has more bytes than the limit of {MAX_INPUT_BYTES // KIB} KiB")
        if path[-1] == "do" and value in BRANCHES and self._is_step(path[:-1]):
            self._branches.add(path[:-1])
        self._steps += self._is_step(path)
        if self._steps > MAX_WORKFLOW_STEPS:
            raise Oversize(line, path, f"a workflow has at most {MAX_WORKFLOW_STEPS} steps")

    def _is_step(self, path: KeyPath) -> bool:
        """On any step but a branch, `then` is a parameter for the host."""
        return path[2:-1] == ("steps",) or (path[-2] in ("then", "else") and path[:-2] in self._branches)


def _least_bytes(key: str | int, value: Any) -> int:
    """As JSON, with the comma or bracket that follows, and without its parts."""
    return (len(key) + 3 if isinstance(key, str) else 0) + (len(value) + 2 if isinstance(value, str) else 1) + 1
