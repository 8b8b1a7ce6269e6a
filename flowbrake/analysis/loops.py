"""Reports each loop with the guard that ends it. Workflows that form more than a few are reported as one tangle."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice, pairwise
from typing import Final

import networkx as nx

from flowbrake.analysis.endings import Ending, foresee_lap
from flowbrake.analysis.finding import Finding, listed
from flowbrake.analysis.graph import Digraph, Link, TriggerGraph, parts_of
from flowbrake.processors.guards.kit.paper import Lap
from flowbrake.processors.model.limits import EVERY

MAX_LOOPS_LISTED: Final = 4

Loop = list[Link]
LinkTest = Callable[[Link], bool]


def loops(graph: TriggerGraph) -> Iterator[Finding]:
    for nodes in graph.tangles:
        few = _few_loops(graph, nodes)
        if few is None:
            yield _tangle(graph, nodes)
        for loop in few or []:
            names = graph.names(link.effect.origin for link in loop)
            yield Finding("loop", names, f"{graph.describe(loop)}. {Ending(graph, loop)}")


def _few_loops(graph: TriggerGraph, nodes: list[int]) -> list[Loop] | None:
    """All the loops among these nodes, or None if they are too many to list."""
    members = set(nodes)
    inside = ((origin, target) for target in nodes for origin in graph.digraph.pred[target] if origin in members)
    # A strongly connected graph has more cycles than it has edges beyond its nodes.
    edges = list(islice(inside, len(nodes) + MAX_LOOPS_LISTED))
    if len(edges) == len(nodes) + MAX_LOOPS_LISTED:
        return None
    rings = list(islice(nx.simple_cycles(Digraph(edges)), MAX_LOOPS_LISTED + 1))
    if len(rings) > MAX_LOOPS_LISTED:
        return None
    found = [[graph.links(*pair)[0] for pair in pairwise([*ring, ring[0]])] for ring in sorted(rings, key=sorted)]
    return [_from_its_start(graph, loop) for loop in found if not all(link.effect.is_hand_off for link in loop)]


def _from_its_start(graph: TriggerGraph, loop: Loop) -> Loop:
    """Begins where an outside event most likely enters: at the first workflow in the file that a trigger starts."""
    starts = [n for n, link in enumerate(loop) if not link.effect.is_hand_off]
    workflows = [graph.nodes[link.target].workflow for link in loop]
    has_trigger = [bool(it.triggers or it.watches or it.schedules) for it in workflows]
    last = min(starts, key=lambda n: (not has_trigger[n], loop[n].target))
    return loop[last + 1 :] + loop[: last + 1]


def _tangle(graph: TriggerGraph, nodes: list[int]) -> Finding:
    names = graph.names(nodes)
    opening = f"A tangle of {len(names):,} workflows that feed each other in many loops: {listed(names)}."
    for loop in _suspects(graph, nodes):
        if (ending := Ending(graph, loop)).guard is None:
            return Finding("loop", names, f"{opening} Among the worst: {graph.describe(loop)}. {ending}")
    loop = _example(graph, nodes)
    verdict = f"Each meets a guard that ends it. For one: {graph.describe(loop)}. {Ending(graph, loop)}"
    return Finding("loop", names, f"{opening} {verdict}")


def _example(graph: TriggerGraph, nodes: list[int]) -> Loop:
    """A short loop, of more than one workflow if there is such."""
    members = set(nodes)
    target = next(node for node in nodes if not members.isdisjoint(graph.starters[node]))
    origin = min(members.intersection(graph.starters[target]), key=lambda node: (node == target, node))
    return _closed_by(graph, graph.digraph, graph.links(origin, target)[0], lambda _: True)


def _suspects(graph: TriggerGraph, nodes: list[int]) -> Iterator[Loop]:
    """A loop for each way to get past all the guards that go by cause, where the tangle has one."""
    yield _example(graph, nodes)
    members = set(nodes)

    @cache
    def goes_on(node: int, by_own_step: bool = False, on_path: bool = False) -> bool:
        """However long the loop has run."""
        workflow = graph.nodes[node].workflow
        lap = Lap(
            workflow,
            by_own_step=by_own_step,
            on_path=on_path,
            depth=EVERY,
            cascade_starts=EVERY,
            runs_in_chain=EVERY,
            runs_on_record=int(on_path),
        )
        return all(foreseen.when != "surely" for foreseen in foresee_lap(lap))

    def passes(link: Link, on_path: bool) -> bool:
        by_own_step = link.effect.workflow is graph.nodes[link.target].workflow
        return link.effect.is_hand_off or goes_on(link.target, by_own_step, on_path)

    def search(allowed: LinkTest, needed: LinkTest) -> Iterator[Loop]:
        def inside() -> Iterator[Link]:
            links = (link for node in nodes for link in graph.links_to(node))
            return (link for link in links if link.effect.origin in members and allowed(link))

        digraph = Digraph()
        digraph.add_edges_from((link.effect.origin, link.target) for link in inside())
        part = parts_of(digraph)
        closing = next((it for it in inside() if needed(it) and part[it.effect.origin] == part[it.target]), None)
        if closing is not None:
            yield _closed_by(graph, digraph, closing, allowed)

    effects = [effect for node in nodes for effect in graph.effects[node]]
    if any(goes_on(node, on_path=True) for node in nodes):
        yield from search(lambda link: passes(link, True), lambda link: not link.effect.is_hand_off)
    if any(map(goes_on, nodes)) and any(effect.record == "other" for effect in effects):
        yield from search(lambda it: passes(it, it.effect.record == "fixed"), lambda it: it.effect.record == "other")
    if not all(effect.tagged for effect in effects):
        untagged = (link for node in nodes for link in _only_untagged(graph.links_to(node)))
        if closing := next((link for link in untagged if link.effect.origin in members), None):
            yield _closed_by(graph, graph.digraph, closing, lambda _: True)


def _only_untagged(links: Sequence[Link]) -> list[Link]:
    """Those from a node that reaches the target in no other way."""
    tagged = {link.effect.origin for link in links if link.effect.tagged}
    return [link for link in links if link.effect.origin not in tagged]


def _closed_by(graph: TriggerGraph, digraph: Digraph, closing: Link, allowed: LinkTest) -> Loop:
    way = nx.shortest_path(digraph, closing.target, closing.effect.origin)
    return [*(next(filter(allowed, graph.links(*pair))) for pair in pairwise(way)), closing]
