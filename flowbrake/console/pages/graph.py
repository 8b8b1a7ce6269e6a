"""Lays out what triggers what, from left to right, for a template to draw."""

from collections import Counter
from collections.abc import Iterable
from typing import Final, NamedTuple

import networkx

from flowbrake.analysis import Edge

BOX_WIDTH: Final = 168
BOX_HEIGHT: Final = 36
COLUMN: Final = 236
ROW: Final = 76
MARGIN: Final = 6


class Box(NamedTuple):
    workflow: str
    x: int
    y: int
    in_loop: bool


class Arrow(NamedTuple):
    edge: Edge
    path: str


class Drawing(NamedTuple):
    boxes: list[Box]
    arrows: list[Arrow]
    width: int
    height: int


def draw(edges: Iterable[Edge]) -> Drawing:
    between = {(edge.source, edge.target): edge for edge in edges}
    looping = {edge.source for edge in between.values() if edge.in_loop}
    graph: networkx.DiGraph[str] = networkx.DiGraph(list(between))
    boxes: dict[str, Box] = {}
    top = 0
    for group in networkx.weakly_connected_components(graph):
        filled: Counter[int] = Counter()
        for workflow, column in _columns(graph, sorted(group)).items():
            x, y = MARGIN + column * COLUMN, MARGIN + (top + filled[column]) * ROW
            boxes[workflow] = Box(workflow, x, y, workflow in looping)
            filled[column] += 1
        top += max(filled.values())
    arrows = [Arrow(edge, _path(boxes[source], boxes[target])) for (source, target), edge in between.items()]
    width = max((box.x for box in boxes.values()), default=0) + BOX_WIDTH + MARGIN
    return Drawing(list(boxes.values()), arrows, width, MARGIN + top * ROW)


def _columns(graph: "networkx.DiGraph[str]", group: list[str]) -> dict[str, int]:
    """Each workflow stands right of those that start it, but for the one arrow that closes each loop."""
    entrances = sorted(group, key=lambda workflow: graph.in_degree(workflow) > 0)
    ordered: networkx.DiGraph[str] = networkx.DiGraph()
    ordered.add_nodes_from(entrances)
    ordered.add_edges_from(graph.edges(entrances))
    columns: dict[str, int] = {}
    for workflow in reversed(list(networkx.dfs_postorder_nodes(ordered))):
        columns[workflow] = max((columns[each] + 1 for each in graph.pred[workflow] if each in columns), default=0)
    return columns


def _path(source: Box, target: Box) -> str:
    if target.x - source.x == COLUMN:
        x1, y1, x2, y2 = source.x + BOX_WIDTH, source.y + BOX_HEIGHT // 2, target.x - 2, target.y + BOX_HEIGHT // 2
        return f"M{x1},{y1} C{x1 + 34},{y1} {x2 - 34},{y2} {x2},{y2}"
    # Any other arrow swings below the boxes, so that it doesn't run behind one.
    side = 24 if target.x > source.x else -24
    x1, y1 = source.x + BOX_WIDTH // 2 + side, source.y + BOX_HEIGHT
    x2, y2 = target.x + BOX_WIDTH // 2 - side, target.y + BOX_HEIGHT + 2
    return f"M{x1},{y1} C{x1},{y1 + 38} {x2},{y2 + 38} {x2},{y2}"
