"""Workflows that are each fine alone: two that message one customer, and two that disagree about one field."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations
from typing import Final, NamedTuple

import networkx as nx

from flowbrake.analysis.effects import Effect
from flowbrake.analysis.finding import Finding, Kind, listed
from flowbrake.analysis.graph import Digraph, TriggerGraph
from flowbrake.analysis.overlap import Audience, Occasion
from flowbrake.analysis.partial import is_settled, path_of
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.guards import repeats
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.values import as_text, fingerprint, quote

MAX_IN_PAIRS: Final = 4  # a larger group is reported as one


class Actor(NamedTuple):
    """A workflow, with what it does to one customer or one field, itself or through those that it calls."""

    workflow: Workflow
    audience: Audience
    effects: list[Effect]

    def steps(self) -> str:
        def name(effect: Effect) -> str:
            return effect.step.id + ("" if effect.workflow is self.workflow else f" of {effect.workflow.id}")

        return f"{self.workflow.id} (step {listed([name(effect) for effect in self.effects])})"


Object = tuple[str, str]
"""What a step acts on: a record, which is "" for the execution's own, and a field of it, if any."""
Clash = Callable[[Actor, Actor], bool]


def double_messages(graph: TriggerGraph) -> Iterator[Finding]:
    def explain(one: Actor, other: Actor) -> str:
        occasion = one.audience.shared_with(other.audience)
        both = f"{one.steps()} and {other.steps()} both message the customer on one {occasion}."
        if occasion == Occasion("message.received") or not (within := _repeat_skipped_within(one, other)):
            return both
        return (
            f"{both} Their words are the same, so `repeats` skips the second if it follows within "
            f"{format_duration(within)}, unless the event is a customer's own message."
        )

    customers: dict[Effect, Object] = {it: (_record(it), "") for it in _effects(graph) if it.step.kind.sender}
    for actors in _actors(graph, customers).values():
        yield from _report("double_message", actors, _start_together, explain)


def _repeat_skipped_within(one: Actor, other: Actor) -> int:
    """0 unless all that they send is the same."""
    effects = [*one.effects, *other.effects]
    words = {fingerprint([effect.step.do, effect.parameters]) for effect in effects}
    if len(words) > 1 or not effects[0].parameters or any(effect.step.kind.waits for effect in effects):
        return 0
    return min(rule.skip_within if (rule := repeats.SETTING.of(it.workflow.settings)) else 0 for it in (one, other))


def field_conflicts(graph: TriggerGraph) -> Iterator[Finding]:
    writes = [it for it in _effects(graph) if it.via == "field.changed" and is_settled(it.known["field"])]
    fields = {write: (_record(write), as_text(write.known["field"])) for write in writes}
    values = Counter(field for field, _ in {(fields[write], _value(write)) for write in writes})
    disputed = {write: field for write, field in fields.items() if values[field] > 1}
    for (_, name), actors in _actors(graph, disputed).items():
        yield from _conflicts_over(name, actors)


def _conflicts_over(field: str, actors: list[Actor]) -> Iterator[Finding]:
    values = {it.workflow: frozenset(map(_value, it.effects)) for it in actors}
    if len(set(values.values())) == 1:
        return
    watchers = {actor.workflow for actor in actors if _watches(actor.workflow, field)}

    def clash(one: Actor, other: Actor) -> bool:
        if values[one.workflow] == values[other.workflow]:
            return False
        # Rules that divide one type of event between them, or that answer a change of this field, differ on purpose.
        is_meant = one.workflow in watchers or other.workflow in watchers or _share_a_type(one, other)
        # So does a rule that waits for a state of the record.
        is_meant = is_meant or not (one.workflow.triggers and other.workflow.triggers)
        return not is_meant or _start_together(one, other)

    def explain(one: Actor, other: Actor) -> str:
        first, second = (listed([quote(write.parameter("new")) for write in it.effects], "or") for it in (one, other))
        occasion = one.audience.shared_with(other.audience)
        when = f"One {occasion} starts both" if occasion else "Different events start them"
        return f"{one.steps()} sets {field} to {first}, and {other.steps()} to {second}. {when}, and the last one wins."

    yield from _report("field_conflict", actors, clash, explain)


def _start_together(one: Actor, other: Actor) -> bool:
    return one.audience.shared_with(other.audience) is not None


def _share_a_type(one: Actor, other: Actor) -> bool:
    return not one.audience.by_type.keys().isdisjoint(other.audience.by_type)


def _watches(workflow: Workflow, field: str) -> bool:
    conditions = [it.condition for it in workflow.triggers if it.event == "field.changed" and it.condition]
    return any(path_of(part) == "field" and part.operand == field for it in conditions for part in it.required())


def _record(effect: Effect) -> str:
    return "" if effect.record == "same" else str(effect.step.model.subject)


def _value(write: Effect) -> str:
    return fingerprint(write.parameter("new"))


def _effects(graph: TriggerGraph) -> Iterator[Effect]:
    return (effect for effects in graph.effects for effect in effects if effect.tagged and not effect.is_result)


def _actors(graph: TriggerGraph, objects: dict[Effect, Object]) -> dict[Object, list[Actor]]:
    """The workflows with triggers, by what their steps act on."""
    actors = defaultdict(list)
    for (workflow, first, _), effects in zip(graph.nodes, _through_calls(graph, set(objects)), strict=True):
        if first == 0 and (workflow.triggers or workflow.watches) and effects:
            audience = Audience(workflow, graph.remembered)
            by_object = defaultdict(list)
            for effect in sorted(effects, key=lambda effect: (effect.origin, effect.step.index)):
                by_object[objects[effect]].append(effect)
            for key, same_object in by_object.items():
                actors[key].append(Actor(workflow, audience, same_object))
    return actors


def _through_calls(graph: TriggerGraph, wanted: set[Effect]) -> list[set[Effect]]:
    """For each node, those of the wanted effects that it or anything that it calls can have."""
    calls = Digraph()
    calls.add_nodes_from(range(len(graph.nodes)))
    for origin, effects in enumerate(graph.effects):
        targets = (graph.called_by(effect.step) for effect in effects if not effect.is_event)
        calls.add_edges_from((origin, target) for target in targets if target is not None)
    parts = nx.condensation(calls)
    reached: dict[int, set[Effect]] = {}
    for part in reversed(list(nx.topological_sort(parts))):
        own = {effect for node in parts.nodes[part]["members"] for effect in graph.effects[node] if effect in wanted}
        reached[part] = own.union(*(reached[called] for called in parts[part]))
    return [reached[parts.graph["mapping"][node]] for node in range(len(graph.nodes))]


def _report(kind: Kind, actors: list[Actor], clash: Clash, explain: Callable[[Actor, Actor], str]) -> Iterator[Finding]:
    for group in _groups(actors, clash):
        if len(group) <= MAX_IN_PAIRS:
            for one, other in combinations(group, 2):
                if clash(one, other):
                    yield Finding(kind, (one.workflow.id, other.workflow.id), explain(one, other))
        else:
            names = tuple(actor.workflow.id for actor in group)
            others = f"{len(names):,} workflows clash in this way: {listed(names)}."
            yield Finding(kind, names, f"{explain(group[0], group[1])} {others}")


def _groups(actors: list[Actor], clash: Clash) -> Iterator[list[Actor]]:
    """Those that clashes connect; the first two of each clash. Where all do, few of the pairs are ever tested."""
    rest = actors
    while rest:
        group, rest = rest[:1], rest[1:]
        for member in group:
            apart: list[Actor] = []
            for other in rest:
                (group if clash(member, other) else apart).append(other)
            rest = apart
        yield group
