"""Finds each `jump_to` that can come after a suspension has put its target out of reach."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Final, NamedTuple

import networkx as nx

from flowbrake.analysis.finding import Finding
from flowbrake.analysis.graph import Digraph, TriggerGraph
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.limits import MAX_INLINE_WAIT
from flowbrake.processors.steps import go_to, jump_to

MAX_COUNTED_PLACES: Final = 5_000  # nested jumps multiply their counts


class Place(NamedTuple):
    """Where an execution stands, with all that decides whether a jump works."""

    step: int
    reach: int = 0
    """The first step that a `jump_to` can reach."""
    waited: int = 0
    jumps: tuple[int, ...] = ()
    """The steps that have jumped since the last suspension, once for each jump."""


def unreachable_targets(graph: TriggerGraph) -> Iterator[Finding]:
    suspending = _nodes_that_suspend(graph)
    for workflow, first, steps in graph.nodes:
        if first != 0 or not any(step.kind is jump_to.KIND for step in steps):
            continue
        firsts = [node.first for node in graph.nodes if node.workflow is workflow]
        delays = {step.index: _delay(graph, step, suspending) for step in steps}
        # Long waits need no counting, so that search is complete. Short ones suspend only once they have added up.
        failures = list(_explore(workflow, firsts, delays, counting=False))
        if any(0 < delay <= MAX_INLINE_WAIT for delay in delays.values()):
            failures += islice(_explore(workflow, firsts, delays, counting=True), MAX_COUNTED_PLACES)
        culprits = dict(reversed([failure for failure in failures if failure is not None]))
        for index, culprit in sorted(culprits.items()):
            jump, wait = workflow.steps[index], workflow.steps[culprit]
            when = f" once short waits add up to over {format_duration(MAX_INLINE_WAIT)}"
            detail = (
                f"{workflow.id}: step {jump.id} can fail as `jump_target_not_found`. Step {wait.id} suspends the "
                f"execution{when if delays[culprit] <= MAX_INLINE_WAIT else ''}, which puts {jump.model.step} out of "
                "reach of a `jump_to`. A `go_to` reaches any step."
            )
            yield Finding("jump", (workflow.id,), detail)


def _own_delay(step: Step) -> int:
    """What a step adds to the total of inline waits. One that always suspends passes the limit by itself."""
    if step.length is not None:
        return step.length
    return MAX_INLINE_WAIT + 1 if step.kind.waits else 0


def _nodes_that_suspend(graph: TriggerGraph) -> set[int]:
    direct = {n for n, node in enumerate(graph.nodes) if any(_own_delay(it) > MAX_INLINE_WAIT for it in node.steps)}
    to_callers = Digraph(graph.callers)
    return {node for layer in nx.bfs_layers(to_callers, list(direct)) for node in layer}


def _delay(graph: TriggerGraph, step: Step, suspending: set[int]) -> int:
    target = graph.called_by(step) if step.kind.calls == "hand_off" else None
    if target is None:
        return _own_delay(step)
    return MAX_INLINE_WAIT + 1 if target in suspending else sum(map(_own_delay, graph.nodes[target].steps))


def _explore(
    workflow: Workflow, firsts: list[int], delays: dict[int, int], *, counting: bool
) -> Iterator[tuple[int, int] | None]:
    """Visits each place once. Gives None for it or, where a jump fails, that step and the one that suspended."""
    suspended_by = {Place(first): first for first in firsts}
    ahead = deque(suspended_by)
    while ahead:
        place = ahead.popleft()
        if place.step == len(workflow.steps):
            continue
        step, culprit = workflow.steps[place.step], suspended_by[place]
        failure = None
        waited = place.waited + delays[step.index]
        if waited > MAX_INLINE_WAIT:
            onward = step.successors() if step.kind.attempts else [step.next]
            following, culprit = [Place(index, reach=step.index + 1) for index in onward], step.index
        elif step.kind is jump_to.KIND:
            following = _after_jump(step, place, counting)
            failure = None if following else (step.index, culprit)
        else:
            place = place._replace(waited=waited if counting else 0)
            following = [place._replace(step=index) for index in step.successors()]
            if step.kind is go_to.KIND:
                following[0] = following[0]._replace(reach=min(place.reach, following[0].step))
        yield failure
        for each in following:
            if each not in suspended_by:
                suspended_by[each] = culprit
                ahead.append(each)


def _after_jump(step: Step, place: Place, counting: bool) -> list[Place]:
    """Nowhere, if the jump fails."""
    assert step.target is not None
    falls_through = place._replace(step=step.next)
    if place.jumps.count(step.index) >= jump_to.most_jumps(step):
        return [falls_through]
    if step.target < place.reach:
        return []
    if counting:
        return [place._replace(step=step.target, jumps=tuple(sorted((*place.jumps, step.index))))]
    return [place._replace(step=step.target), falls_through]
