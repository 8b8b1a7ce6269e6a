"""Goes round one loop on paper, meeting each workflow's own guards in the engine's order, to see which ends it.

The guards that go by cause are sure. The windows and the limits on volume end a loop only if it is fast enough, and
`no_change` only if the host reports the old value, so those are named with their condition.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import cycle, islice
from math import inf
from typing import Final

from flowbrake.analysis.finding import listed
from flowbrake.analysis.graph import Link, Node, TriggerGraph
from flowbrake.analysis.partial import is_settled, path_of
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.definitions.templates import Whole, compile_template
from flowbrake.processors.guards import cascade_budget, echo
from flowbrake.processors.guards import loop as loop_guard
from flowbrake.processors.guards.kit.paper import Foresight, Lap, Leg
from flowbrake.processors.guards.order import guards_with
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.limits import MAX_CASCADE_DEPTH
from flowbrake.processors.model.values import fingerprint
from flowbrake.processors.steps.wait import Wait

LAPS_TO_SETTLE: Final = 3  # by then each record and each literal value has come round again
_ON_EACH_LAP: Final = guards_with("foresee_lap")
# What stops the whole workspace is named last.
_OVER_MANY_LAPS: Final = sorted(
    guards_with("foresee_loop"), key=lambda guard: any(setting.place == "policy" for setting in guard.settings)
)


class Ending:
    def __init__(self, graph: TriggerGraph, loop: Sequence[Link]) -> None:
        """The loop begins with an outside event for the workflow that its last link starts."""
        self._graph = graph
        self._loop = loop
        self._first = graph.nodes[loop[-1].target].workflow
        self._waits = {
            link: _least_wait(graph.nodes[link.effect.origin], link.effect.step)
            + (link.watch.length if link.watch else 0)
            for link in loop
        }
        self._lap = sum(self._waits.values())
        self._if_fast: dict[str, str] = {}
        self._unchanged: str | None = None
        self.guard: str | None = None
        """The guard that is sure to end it."""
        self._verdict = ""
        self._go_round()

    def __str__(self) -> str:
        if_fast = "; ".join(f"`{guard}` {condition}" for guard, condition in self._if_fast.items())
        if self.guard is not None:
            sentence = f"`{self.guard}` ends it {self._verdict}."
        elif if_fast:
            sentence = f"No guard is sure to end it, and none will but these: {if_fast}."
        else:
            sentence = "No guard ends it: none that could is on."
        if self._unchanged:
            sentence = f"{self._unchanged} Where the host reports no `old`: {sentence}"
        if self.guard is not None and if_fast:
            sentence += f" It may end sooner: {if_fast}."
        return " ".join([sentence, *self._needs_a_reset(), *self._needs_of_the_host()])

    def _go_round(self) -> None:
        record: Hashable = object()
        path = {(self._first.id, record)}
        runs = Counter([*path, (self._first.id, None)])
        fields = _Fields(self._loop[-1], record)
        depth, spent, in_chain = 1, 0, Counter([self._first.id])
        for link in islice(cycle(self._loop), (LAPS_TO_SETTLE + MAX_CASCADE_DEPTH) * len(self._loop)):
            effect, target = link.effect, self._graph.nodes[link.target].workflow
            if self._waits[link] >= cascade_budget.MEMORY:
                spent = 0
            if effect.record != "same":
                record = effect.known.get("event.subject") or object()
            if effect.is_hand_off:
                path.add((target.id, record))
                in_chain[target.id] += 1
                continue
            if not effect.tagged:
                path, depth, spent, in_chain = set(), 0, 0, Counter()
            depth += 1
            lap = Lap(
                target,
                link.as_guards_see_it,
                by_own_step=effect.tagged and effect.workflow is target,
                on_path=(target.id, record) in path,
                depth=depth,
                cascade_starts=spent,
                runs_in_chain=in_chain[target.id],
                runs_on_record=runs[target.id, record],
                has_run=runs[target.id, None] > 0,
                rewrites_value=fields.rewrites(link, record) and link.watch is None,  # which `no_change` never sees
            )
            for foreseen in foresee_lap(lap):
                if foreseen.when != "fast" or not self._unchanged:
                    self._note(foreseen)
                if self.guard is not None:
                    return
            path.add((target.id, record))
            in_chain[target.id] += 1
            spent += depth > 1
            runs.update([(target.id, record), (target.id, None)])
        self._go_on_for_ever()

    def _go_on_for_ever(self) -> None:
        legs = list(self._legs())
        foreseen = [it for guard in _OVER_MANY_LAPS if (it := guard.foresee_loop(legs)) is not None]
        for each in [it for it in foreseen if it.when == "surely"][:1] or foreseen:
            self._note(each)

    def _legs(self) -> Iterator[Leg]:
        running = self._first  # a hand-off's steps count against the execution's own workflow
        for link in self._loop:
            starts = None if link.effect.is_hand_off else self._graph.nodes[link.target].workflow
            yield Leg(
                running, self._graph.nodes[link.effect.origin].steps, starts, link.effect.tagged, self._waits[link]
            )
            running = starts or running

    def _note(self, foreseen: Foresight) -> None:
        reason, when, words, window, laps, holds = foreseen
        if when == "surely":
            self.guard, self._verdict = reason, words + (": that start is held, and an admin is told" if holds else "")
        elif when == "old":
            self._unchanged = self._unchanged or f"`{reason}` ends it {words}."
        elif window is None:
            self._if_fast.setdefault(reason, words)
        elif self._lap * laps < window:
            pace = "a lap takes" if laps == 1 else f"{laps:,} laps take"
            self._if_fast.setdefault(reason, f"if {pace} under {format_duration(window)}{words}")

    def _needs_a_reset(self) -> Iterator[str]:
        """A `when` fires again on a record only once it has ceased to hold."""
        if any(link.effect.record == "other" for link in self._loop):
            return
        origins = {link.effect.origin for link in self._loop}
        stuck = [
            link.watch.workflow
            for link in self._loop
            if link.watch and origins.isdisjoint(it.origin for it in self._graph.writers.may_end(link.watch))
        ]
        if stuck:
            yield f"It goes round again only if something else makes the `when` of {listed(stuck)} false meanwhile."

    def _needs_of_the_host(self) -> Iterator[str]:
        if dropped := sorted({link.effect.via for link in self._loop if not link.effect.tagged}):
            yield f"It closes only where the host drops the tag from {listed(dropped)}, and echo can't restore it."
        elif self.guard is not None and (unechoed := sorted({it.effect.via for it in self._loop if self._is_lost(it)})):
            yield f"This needs the host to copy `source` and `cause` to {listed(unechoed)}."
            starts = (self._graph.nodes[link.target].workflow for link in self._loop if self._is_lost(link))
            if any(loop_guard.SETTING.of(workflow.settings) for workflow in starts):
                yield "Where it copies neither, `loop` looks for it by its rhythm."

    def _is_lost(self, link: Link) -> bool:
        """Whether the lineage is lost here, if the host carries none."""
        effect = link.effect
        ends = effect.workflow, self._graph.nodes[link.target].workflow
        is_known = effect.via in echo.RECOGNISED or (
            effect.via == "record.created" and bool(effect.parameters) and echo.RECORDS_TOO.of(effect.workflow.settings)
        )
        return effect.is_event and not (is_known and all(echo.SETTING.of(workflow.settings) for workflow in ends))


def foresee_lap(lap: Lap) -> Iterator[Foresight]:
    return (foreseen for guard in _ON_EACH_LAP if (foreseen := guard.foresee_lap(lap)) is not None)


class _Fields:
    """The last value of each field that the loop writes. A value that can't be known is equal only to its copies."""

    def __init__(self, closing: Link, record: Hashable) -> None:
        condition = closing.trigger.condition if closing.trigger and closing.effect.via == "field.changed" else None
        required = condition.required() if condition else []
        literals = {path_of(part): fingerprint(part.operand) for part in required if part.name == "eq"}
        self._new: Hashable = literals.get("new", object())
        self._values: dict[tuple[Hashable, str | None], Hashable] = {(record, literals.get("field")): self._new}

    def rewrites(self, link: Link, record: Hashable) -> bool:
        """Takes the link, and tells whether it writes what the field already holds."""
        effect = link.effect
        if not effect.is_event:  # a start by a step passes the event's data on
            return False
        if effect.via != "field.changed" or not is_settled(effect.known["field"]):
            self._new = object()
            return False
        template = compile_template(effect.parameter("new"))
        if not (isinstance(template, Whole) and template.lookups[0].path == "new"):
            self._new = object() if template.lookups else fingerprint(template.value)
        field = (record, fingerprint(effect.known["field"]))
        old, self._values[field] = self._values.get(field), self._new
        return old == self._new


def _least_length(step: Step) -> int:
    """A calendar can only make a wait longer."""
    return (
        step.model.length if isinstance(step.model, Wait) and isinstance(step.model.length, int) else step.length or 0
    )


def _least_wait(node: Node, goal: Step) -> float:
    """The time that an execution is sure to spend in waits on its way to a step."""
    steps = node.workflow.steps
    least: dict[int, float] = {node.first: 0}
    ahead = [node.first]
    while ahead:
        if (index := ahead.pop()) < len(steps):
            step = steps[index]
            spent = least[index] + _least_length(step)
            for following in step.successors():
                if spent < least.get(following, inf):
                    least[following] = spent
                    ahead.append(following)
    return least.get(goal.index, 0)
