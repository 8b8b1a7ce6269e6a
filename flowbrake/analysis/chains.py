"""Chains that are no loop, yet will be cut: starts past `max_depth`, and hand-offs that the engine refuses."""

from collections.abc import Callable, Iterator
from itertools import pairwise

import networkx as nx

from flowbrake.analysis.finding import Finding, listed
from flowbrake.analysis.graph import Digraph, Link, TriggerGraph
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.guards import depth
from flowbrake.processors.guards.kit import chains as chain_limits
from flowbrake.processors.steps.trigger_workflow import MAX_CHAIN

Chain = tuple[int, ...]
Level = dict[int, Chain]
"""For each node that can be reached at one depth, one way there that visits no workflow twice."""


def deep_chains(graph: TriggerGraph) -> Iterator[Finding]:
    limits = {n: limit for n, node in enumerate(graph.nodes) if (limit := depth.SETTING.of(node.workflow.settings))}
    level = _beginnings(graph)
    cut: Level = {}
    for reached in range(2, max(limits.values(), default=0) + 2):
        if not level:
            break
        level = _with_hand_offs(graph, level)
        too_deep = {node for node, limit in limits.items() if reached > limit}
        # A start that goes on round a loop is reported with that loop.
        uncut = {node: graph.starters[node] for node in sorted(too_deep - cut.keys())}
        cut |= _extend(graph, level, uncut, lambda origin, target: not graph.in_one_loop(origin, target))
        level = _extend(graph, level, {node: them for node, them in graph.starters.items() if node not in too_deep})
    for chain, further in _by_neighbourhood(graph, cut):
        last = graph.nodes[chain[-1]].workflow
        is_held = chain_limits.SETTING.of(last.settings) == "hold"
        fate = "held as `depth`, and an admin told" if is_held else "skipped as `depth`"
        detail = (
            f"{graph.describe([graph.links(*pair)[0] for pair in pairwise(chain)])}. This chain is longer than "
            f"`max_depth` ({limits[chain[-1]]}), so {last.id} will be {fate}."
        )
        also = f" So can {listed(further)}." if further else ""
        yield Finding("depth", (*graph.names(chain), *further), detail + also)


def refused_hand_offs(graph: TriggerGraph) -> Iterator[Finding]:
    for node in graph.nodes:
        for step in node.steps:
            if node.first == 0 and step.kind.calls and graph.called_by(step) is None:
                names = tuple(dict.fromkeys((node.workflow.id, step.model.workflow)))
                yield Finding("handoff", names, f"{node.workflow.id}: step {step.id} {_why_refused(graph, step)}.")
    yield from _reentries(graph)
    level = _beginnings(graph)
    for _ in range(MAX_CHAIN):
        level = _extend(graph, level, graph.callers)
    for chain, further in _by_neighbourhood(graph, level):
        detail = (
            f"{graph.describe(_hand_offs(graph, chain))}. The last hand-off will fail as `chain_depth`: "
            f"a chain holds at most {MAX_CHAIN} workflows."
        )
        also = f" So can those to {listed(further)}." if further else ""
        yield Finding("handoff", (*graph.names(chain), *further), detail + also)


def _why_refused(graph: TriggerGraph, step: Step) -> str:
    target = graph.workflows.get(step.model.workflow)
    if target is None:
        return f"will fail as `workflow_not_found`: there is no workflow {step.model.workflow} in this workspace file"
    if not target.published:
        return f"will fail as `workflow_not_published`: {target.id} is {'in shadow' if target.is_shadow else 'a draft'}"
    return f"will fail as `step_not_found`: {target.id} has no step {step.model.step}"


def _reentries(graph: TriggerGraph) -> Iterator[Finding]:
    """One for each workflow that hands off to itself, and one for each group that hand off to each other."""
    pairs = [(origin, target) for target, origins in graph.callers.items() for origin in origins]
    own = {origin: target for origin, target in pairs if graph.name(origin) == graph.name(target)}
    chains = [(origin, own[origin]) for origin in sorted(own) if graph.nodes[origin].first == 0]
    groups: list[tuple[Chain, list[int]]] = [(chain, []) for chain in chains]

    first_node = {node.workflow.id: n for n, node in enumerate(graph.nodes) if node.first == 0}
    others = [(origin, target) for origin, target in pairs if graph.name(origin) != graph.name(target)]
    by_node = Digraph(others)
    by_workflow = Digraph([(first_node[graph.name(one)], first_node[graph.name(other)]) for one, other in others])
    for members in sorted(sorted(part) for part in nx.strongly_connected_components(by_workflow) if len(part) > 1):
        if way := next((way for node in members if (way := _way_back(graph, by_node, node))), None):
            groups.append((way, members))

    for chain, members in groups:
        names = graph.names([*chain, *members])
        detail = (
            f"{graph.describe(_hand_offs(graph, chain))}. The last hand-off will fail as `chain_reentry`: "
            f"{graph.name(chain[0])} is already running."
        )
        further = names[len(graph.names(chain)) :]
        yield Finding("handoff", names, detail + (f" More lead back through {listed(further)}." if further else ""))


def _way_back(graph: TriggerGraph, hand_offs: Digraph, start: int) -> Chain | None:
    if start not in hand_offs:
        return None
    for way in nx.single_source_shortest_path(hand_offs, start, cutoff=MAX_CHAIN - 1).values():
        for target in hand_offs[way[-1]]:
            if graph.name(target) == graph.name(start):
                return (*way, target)
    return None


def _hand_offs(graph: TriggerGraph, chain: Chain) -> list[Link]:
    return [next(link for link in graph.links(*pair) if link.effect.is_hand_off) for pair in pairwise(chain)]


def _beginnings(graph: TriggerGraph) -> Level:
    """A command can start any published workflow."""
    return {n: (n,) for n, node in enumerate(graph.nodes) if node.first == 0}


def _extend(
    graph: TriggerGraph,
    level: Level,
    origins_of: dict[int, list[int]],
    allowed: Callable[[int, int], bool] = lambda origin, target: True,
) -> Level:
    visited = {node: set(map(graph.name, chain)) for node, chain in level.items()}
    further = {}
    for target, origins in origins_of.items():
        name = graph.name(target)
        for origin in origins:
            if origin in level and name not in visited[origin] and allowed(origin, target):
                further[target] = (*level[origin], target)
                break
    return further


def _with_hand_offs(graph: TriggerGraph, level: Level) -> Level:
    """A hand-off's target runs at the depth of its caller."""
    for _ in range(MAX_CHAIN - 1):
        level = level | _extend(graph, level, {node: them for node, them in graph.callers.items() if node not in level})
    return level


def _by_neighbourhood(graph: TriggerGraph, cut: Level) -> Iterator[tuple[Chain, tuple[str, ...]]]:
    """Chains that touch are reported as one. Gives the way to the first cut, and the workflows at the others."""
    touching = Digraph([(node, end) for end, chain in cut.items() for node in chain])
    for ends in sorted(sorted(part & cut.keys()) for part in nx.weakly_connected_components(touching)):
        chain = min((cut[end] for end in ends), key=lambda chain: (sum(node in cut for node in chain), chain))
        yield chain, graph.names([*chain, *ends])[len(chain) :]
