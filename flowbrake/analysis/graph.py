"""The graph of what triggers what. It has every edge that a host's reports of steps can produce, and few others.

A node is a place where a published workflow begins: its first step, or a step that a hand-off names. Nodes are
numbered in the order of the file, first steps first, so that every report comes out the same each time.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import networkx as nx

from flowbrake.analysis.effects import Effect, effect_of, result_of
from flowbrake.analysis.table import Effects, EventTable
from flowbrake.analysis.watches import Writers
from flowbrake.processors.definitions.calendars import CALENDARS
from flowbrake.processors.definitions.models import Listener
from flowbrake.processors.definitions.program import Trigger, Workflow
from flowbrake.processors.definitions.remembered import REMEMBER
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.definitions.watches import Watch
from flowbrake.processors.language import LANGUAGE, compile_workspace
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.events import STEP_RESULT
from flowbrake.processors.model.port import Json


class Edge(NamedTuple):
    """The step `step` of the workflow `source` can run the workflow `target`."""

    source: str
    target: str
    step: str
    via: str
    """An event type, `when`, `start_workflow` or `trigger_workflow`."""
    in_loop: bool


class Node(NamedTuple):
    workflow: Workflow
    first: int
    steps: list[Step]
    """Those that can be reached from there."""


class Link(NamedTuple):
    effect: Effect
    target: int
    trigger: Trigger | None = None
    watch: Watch | None = None
    """The `when` that the effect makes true, in place of a trigger."""

    @property
    def via(self) -> str:
        return self.effect.via if self.watch is None else "when"

    @property
    def as_guards_see_it(self) -> Trigger | None:
        """A start by a `when` has the event that made it true."""
        if self.watch is None:
            return self.trigger
        where: Json = {key: self.effect.known[key] for key in ("field", "tag") if key in self.effect.known}
        return Trigger(self.watch.workflow, self.watch.index, Listener(event=self.effect.via, where=where), None)

    def __str__(self) -> str:
        how = self.effect.via
        if self.watch is not None:
            how += ", when" + (f" for {format_duration(self.watch.length)}" if self.watch.length else "")
        return f"{self.effect.workflow.id} (step {self.effect.step.id}, {how})"


class _Hearing(NamedTuple):
    """One way to run a node, and the effects that can take it."""

    effects: Effects
    trigger: Trigger | None = None
    watch: Watch | None = None


class Digraph(nx.DiGraph):  # type: ignore[type-arg]
    """All edges share one empty set of attributes, since there may be a million."""

    no_attributes: ClassVar[dict[str, Any]] = {}

    def edge_attr_dict_factory(self) -> dict[str, Any]:
        return self.no_attributes


def parts_of(digraph: Digraph) -> dict[int, int]:
    """For each node, the number of its strongly connected part."""
    return {node: n for n, part in enumerate(nx.strongly_connected_components(digraph)) for node in part}


def _reachable(workflow: Workflow, firsts: Iterable[int]) -> list[Step]:
    seen = {len(workflow.steps)}
    ahead = list(firsts)
    while ahead:
        if (index := ahead.pop()) not in seen:
            seen.add(index)
            ahead += workflow.steps[index].successors()
    return [step for step in workflow.steps if step.index in seen]


class TriggerGraph:
    def __init__(
        self, workspace: Json, *, is_stored: bool = False, compiled: dict[str, Workflow] | None = None
    ) -> None:
        """Raises `InvalidDefinition` for a document that can't be published, or with `is_stored`, loaded.

        Workflows that are `compiled` already stand in for the document's, and are put under its policy.
        """
        self.workflows = compile_workspace(workspace, is_stored=is_stored) if compiled is None else compiled
        self._written_policy = workspace.get("policy")
        policy = LANGUAGE.read_policy(self._written_policy)
        for workflow in (compiled or {}).values():
            workflow.settings = LANGUAGE.settings(policy, workflow.guards)
        self.remembered = REMEMBER.of(LANGUAGE.settings(policy))
        self.calendars: list[str] = list(policy.get(CALENDARS.name) or ())
        self.nodes = self._find_nodes()
        self._numbers = {(node.workflow.id, node.first): n for n, node in enumerate(self.nodes)}
        self.effects = self._find_effects()
        """For each node."""
        self.writers = Writers([effect for effects in self.effects for effect in effects], self.remembered)
        self._heard = self._find_listeners()
        self.starters: dict[int, list[int]] = {}
        """For each node, those that can start it, by an event or by `start_workflow`."""
        self.callers: dict[int, list[int]] = {}
        """For each node, those that hand off to it."""
        for target, heard in self._heard.items():
            causes = frozenset().union(*(hearing.effects for hearing in heard))
            self.starters[target] = sorted({effect.origin for effect in causes if not effect.is_hand_off})
            self.callers[target] = sorted({effect.origin for effect in causes if effect.is_hand_off})

    @cached_property
    def once_live(self) -> "TriggerGraph | None":
        """The graph with the shadow workflows published, if there are any."""
        live = {
            id: Workflow(LANGUAGE, workflow.definition | {"status": "published"}, {})
            for id, workflow in self.workflows.items()
            if workflow.is_shadow
        }
        return TriggerGraph({"policy": self._written_policy}, compiled=self.workflows | live) if live else None

    def edges(self) -> Iterator[Edge]:
        """One for each pair of workflows and each way between them. There may be a million."""
        seen = set()
        for target in range(len(self.nodes)):
            for link in self.links_to(target):
                effect = link.effect
                if (key := (effect.workflow.id, self.name(target), link.via)) not in seen:
                    seen.add(key)
                    yield Edge(key[0], key[1], effect.step.id, link.via, self.in_one_loop(effect.origin, target))

    def loops(self) -> list[tuple[str, ...]]:
        """The groups of workflows in which each can lead to every other, and to itself."""
        return [self.names(nodes) for nodes in self.tangles]

    def name(self, node: int) -> str:
        return self.nodes[node].workflow.id

    def names(self, nodes: Iterable[int]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(self.name, nodes)))

    def called_by(self, step: Step) -> int | None:
        """The node that a hand-off or `start_workflow` runs, unless the step is refused."""
        place = self._place_called(step)
        return None if place is None else self._numbers[place]

    def links_to(self, target: int) -> list[Link]:
        links = [Link(effect, target, it.trigger, it.watch) for it in self._heard[target] for effect in it.effects]
        return sorted(links, key=lambda link: (link.effect.origin, link.effect.step.index, not link.effect.tagged))

    def links(self, origin: int, target: int) -> list[Link]:
        """Each way from one node to the other, those that guards are least sure to notice first."""
        links = [
            Link(effect, target, trigger, watch)
            for effect in self.effects[origin]
            for effects, trigger, watch in self._heard[target]
            if effect in effects
        ]
        return sorted(links, key=lambda it: (it.effect.is_hand_off, not it.effect.tagged, it.effect.record != "other"))

    def describe(self, links: Sequence[Link], shown: int = 8) -> str:
        """`a (step mail, email.sent) -> b`, with the middle of a long way left out."""
        hops = [str(link) for link in links]
        if len(hops) > shown:
            hops[shown - 2 : -1] = [f"{len(hops) - shown + 1:,} more"]
        return " -> ".join([*hops, self.name(links[-1].target)])

    @cached_property
    def digraph(self) -> Digraph:
        digraph = Digraph()
        digraph.add_nodes_from(range(len(self.nodes)))
        for origins in (self.starters, self.callers):
            digraph.add_edges_from((origin, target) for target in origins for origin in origins[target])
        return digraph

    @cached_property
    def tangles(self) -> list[list[int]]:
        """The strongly connected parts with a start inside. A ring of hand-offs alone is refused, and is no loop."""
        part_of = parts_of(self.digraph)
        parts = defaultdict(list)
        for node in range(len(self.nodes)):
            parts[part_of[node]].append(node)
        return [
            nodes
            for part, nodes in parts.items()
            if any(part_of[origin] == part for node in nodes for origin in self.starters[node])
        ]

    @cached_property
    def _tangle_of(self) -> dict[int, int]:
        return {node: n for n, nodes in enumerate(self.tangles) for node in nodes}

    def in_one_loop(self, one: int, other: int) -> bool:
        return one in self._tangle_of and self._tangle_of[one] == self._tangle_of.get(other)

    def _place_called(self, step: Step) -> tuple[str, int] | None:
        target = self.workflows.get(step.model.workflow)
        if target is None or not target.published:
            return None
        if step.kind.calls != "hand_off" or step.model.step is None:
            return target.id, 0
        first = target.step_named.get(step.model.step)
        return None if first is None else (target.id, first.index)

    def _find_nodes(self) -> list[Node]:
        published = [workflow for workflow in self.workflows.values() if workflow.published]
        firsts = {workflow.id: {0} for workflow in published}
        for workflow in published:
            for step in workflow.steps:
                if step.kind.calls == "hand_off" and (place := self._place_called(step)):
                    firsts[place[0]].add(place[1])
        # Guards know a workflow and not where it began, so its first node also has the steps that only hand-offs reach.
        whole = [Node(workflow, 0, _reachable(workflow, firsts[workflow.id])) for workflow in published]
        return whole + [
            Node(workflow, first, _reachable(workflow, [first]))
            for workflow in published
            for first in sorted(firsts[workflow.id] - {0})
        ]

    def _find_effects(self) -> list[list[Effect]]:
        hears_results = any(it.event == STEP_RESULT for node in self.nodes for it in node.workflow.triggers)
        kinds = (effect_of, result_of) if hears_results else (effect_of,)
        found = [
            [effect for step in node.steps for kind in kinds if (effect := kind(n, node.workflow, step))]
            for n, node in enumerate(self.nodes)
        ]
        # A trigger that turns automations away by their tag is still reached through a host that drops the tag.
        if any(map(_reads_the_tag, self.workflows.values())):
            return [[*effects, *(each.untagged() for each in effects if each.is_event)] for effects in found]
        return found

    def _find_listeners(self) -> dict[int, list[_Hearing]]:
        events, calls = defaultdict(list), defaultdict(list)
        for effects in self.effects:
            for effect in effects:
                if effect.is_event:
                    events[effect.via].append(effect)
                else:
                    calls[self.called_by(effect.step)].append(effect)
        tables = {event: EventTable(effects) for event, effects in events.items()}
        heard: dict[int, list[_Hearing]] = {}
        for n, (workflow, first, _) in enumerate(self.nodes):
            triggers = [trigger for trigger in workflow.triggers if trigger.event in tables and first == 0]
            heard[n] = [_Hearing(tables[it.event].may_pass(it.condition, workflow.conditions), it) for it in triggers]
            for watch in workflow.watches if first == 0 else ():
                causes = self.writers.may_begin(watch)
                passing = (causes & table.may_pass(workflow.conditions) for table in tables.values())
                heard[n].append(_Hearing(frozenset().union(*passing), watch=watch))
            heard[n].append(_Hearing(frozenset(calls[n])))
        return heard


def _reads_the_tag(workflow: Workflow) -> bool:
    conditions = filter(None, [workflow.conditions, *(trigger.condition for trigger in workflow.triggers)])
    return any(lookup.path == "event.source" for condition in conditions for lookup in condition.lookups())
