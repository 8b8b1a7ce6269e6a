"""The warnings of `check` and the graph of a workspace, kept until its definitions change."""

from collections.abc import Mapping
from itertools import islice
from threading import Lock
from typing import Final, NamedTuple

import orjson
from xxhash import xxh3_128_digest

from flowbrake.analysis import Edge, Finding, TriggerGraph, find_warnings
from flowbrake.console.history import WorkflowState, Workspace
from flowbrake.console.pages.editing.edits import without_edits

MAX_EDGES_READ: Final = 20_000
KEPT: Final = 16
QUICK_BYTES: Final = 24 << 10  # of definitions, which take some 50 ms to check


class Analysis(NamedTuple):
    warnings: list[Finding]
    edges: list[Edge]
    """Those in loops first, since a large graph is drawn only in part."""


_kept: Final[dict[bytes, Analysis]] = {}
_lock: Final = Lock()


def workspace_file(workspace: Workspace, workflows: Mapping[str, WorkflowState]) -> bytes:
    definitions = list(without_edits(workflows).values())
    return orjson.dumps({"workspace": workspace.name, "policy": workspace.policy_in_force(), "workflows": definitions})


def analyse(file: bytes) -> Analysis:
    key = xxh3_128_digest(file)
    if (analysis := _kept.get(key)) is None:
        graph = TriggerGraph(orjson.loads(file), is_stored=True)
        edges = islice(graph.edges(), MAX_EDGES_READ)
        analysis = Analysis(find_warnings(graph), sorted(edges, key=lambda edge: not edge.in_loop))
    with _lock:
        _kept.pop(key, None)
        _kept[key] = analysis
        if len(_kept) > KEPT:
            del _kept[next(iter(_kept))]
    return analysis


def analyse_if_quick(file: bytes) -> Analysis | None:
    """A page doesn't wait for a large workspace to be checked. It asks for that once it is shown."""
    return analyse(file) if len(file) <= QUICK_BYTES or xxh3_128_digest(file) in _kept else None
