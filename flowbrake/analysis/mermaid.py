"""Draws the graph as a Mermaid flowchart, with the edges of loops thick and hand-offs dotted."""

import re
from itertools import islice
from typing import Final

from flowbrake.analysis.finding import listed
from flowbrake.analysis.graph import Edge, TriggerGraph
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.steps import trigger_workflow

MAX_EDGES: Final = 500  # Mermaid's own limit, unless a page raises it


def to_mermaid(graph: TriggerGraph) -> str:
    """In a graph with too many edges to draw, each group of workflows that feed each other becomes one box."""
    boxes = {name: f"w{n}" for n, name in enumerate(graph.workflows)}
    labels = {boxes[name]: _label(it) for name, it in graph.workflows.items()}
    edges = list(islice(graph.edges(), MAX_EDGES + 1))
    if len(edges) <= MAX_EDGES:
        arrows = [f"{boxes[edge.source]} {_arrow(edge)} {boxes[edge.target]}" for edge in edges]
    else:
        arrows = []
        for n, names in enumerate(graph.loops()):
            labels[f"loop{n}"] = f"loops of {listed(names)}"
            boxes |= dict.fromkeys(names, f"loop{n}")
            arrows.append(f"loop{n} ==> loop{n}")
        box_of = [boxes[node.workflow.id] for node in graph.nodes]
        pairs = dict.fromkeys((box_of[origin], box_of[target]) for origin, target in graph.digraph.edges)
        arrows += [f"{source} --> {target}" for source, target in pairs if source != target]
    shapes = [f'{box}["{_escape(labels[box])}"]' for box in dict.fromkeys(boxes.values())]
    return "\n    ".join(["flowchart LR", *shapes, *arrows]) + "\n"


def _label(workflow: Workflow) -> str:
    remarks = [f"schedule {it.expression}" for it in workflow.schedules] if workflow.published else [workflow.status]
    return f"{workflow.id} ({', '.join(remarks)})" if remarks else workflow.id


def _arrow(edge: Edge) -> str:
    line = "-.->" if edge.via == trigger_workflow.KIND.do else "==>" if edge.in_loop else "-->"
    return f'{line}|"{_escape(edge.step)}: {_escape(edge.via)}"|'


def _escape(text: str) -> str:
    """Mermaid reads markup and directives even within quotes, so all but plain words become its numeric entities."""
    return re.sub(r"[^\w .,()-]", lambda match: f"#{ord(match[0])};", text)
