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
from flowbrake.processors.definitions.program import Step, Workflow
from flowbrake.processors.definitions.templates import Whole, compile_template
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.limits import CASCADE_MEMORY, HOUR, MAX_CASCADE_DEPTH
from flowbrake.processors.model.values import fingerprint

ECHOED: Final = ("field.changed", "tag.added", "tag.removed")
LAPS_TO_SETTLE: Final = 3  # by then each record and each literal value has come round again


class Ending:
    def __init__(self, graph: TriggerGraph, loop: Sequence[Link]) -> None:
        """The loop begins with an outside event for the workflow that its last link starts."""
        self._graph = graph
        self._loop = loop
        self._first = graph.nodes[loop[-1].target].workflow
        self._waits = {link: _least_wait(graph.nodes[link.effect.origin], link.effect.step) for link in loop}
        self._lap = sum(self._waits.values())
        self._if_fast: dict[str, str] = {}
        self._unchanged: str | None = None
        self.guard: str | None = None
        """The guard that is sure to end it."""
        self._verdict = ""
        self._go_round()

    def __str__(self) -> str:
        if self.guard is None:
            self._note_volume_guards()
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
        return " ".join([sentence, *self._needs_of_the_host()])

    def _go_round(self) -> None:
        record: Hashable = object()
        path = {(self._first.id, record)}
        runs = Counter(path)
        fields = _Fields(self._loop[-1], record)
        depth, spent = 1, 0
        for link in islice(cycle(self._loop), (LAPS_TO_SETTLE + MAX_CASCADE_DEPTH) * len(self._loop)):
            effect, target = link.effect, self._graph.nodes[link.target].workflow
            if self._waits[link] >= CASCADE_MEMORY:
                spent = 0
            if effect.record != "same":
                record = effect.known.get("event.subject") or object()
            if effect.is_hand_off:
                path.add((target.id, record))
                continue
            if not effect.tagged:
                path, depth, spent = set(), 0, 0
            depth += 1
            if fields.rewrites(link, record) and target.settings.no_change and not self._unchanged:
                self._unchanged = f"`no_change` ends it at {target.id}, as the field already has that value."
            if refusal := _refusal(link, target, (target.id, record) in path, depth, spent):
                self.guard, self._verdict = refusal
                return
            if not self._unchanged:
                self._note_windows(link, target, runs[target.id, record], runs[target.id, None] > 0)
            path.add((target.id, record))
            spent += depth > 1
            runs.update([(target.id, record), (target.id, None)])
        budgets = [budget for it in self._started() if (budget := it.settings.cascade_budget) is not None]
        if budgets and all(link.effect.tagged and wait < CASCADE_MEMORY for link, wait in self._waits.items()):
            self.guard, self._verdict = "cascade_budget", f"after {min(budgets):,} starts"

    def _started(self) -> list[Workflow]:
        return [self._graph.nodes[link.target].workflow for link in self._loop if not link.effect.is_hand_off]

    def _note(self, guard: str, window: int | None, laps: int = 1, proviso: str = "") -> None:
        if window is not None and self._lap * laps < window:
            pace = "a lap takes" if laps == 1 else f"{laps:,} laps take"
            self._if_fast.setdefault(guard, f"if {pace} under {format_duration(window)}{proviso}")

    def _note_windows(self, link: Link, target: Workflow, runs_on_record: int, ran_at_all: bool) -> None:
        settings, trigger = target.settings, link.trigger
        if trigger is not None:
            if runs_on_record and not trigger.event.startswith("activity."):
                self._note("throttle", trigger.throttle)
            if (ran_at_all or target is self._first) and trigger.event not in ECHOED:
                self._note("cooldown", settings.cooldown, proviso=" within one conversation")
            if runs_on_record:
                self._note("dedup", settings.dedup)
        if settings.burst and runs_on_record >= settings.burst.limit:
            self._note("burst", settings.burst.window, settings.burst.limit)

    def _note_volume_guards(self) -> None:
        caps = []
        running = self._first  # a hand-off's steps count against the execution's own workflow
        for link in self._loop:
            node, limits = self._graph.nodes[link.effect.origin], running.settings.hourly_caps
            caps += [limits[step.cap] for step in node.steps if step.cap is not None and step.cap in limits]
            if not link.effect.is_hand_off:
                running = self._graph.nodes[link.target].workflow
                ping_pong = running.settings.ping_pong
                if ping_pong and not link.effect.tagged and (ping_pong.by != "party" or running.can_answer):
                    self._note("ping_pong", ping_pong.gap, proviso=f" with one {ping_pong.by}")
        if caps:
            self._note("rate_cap", HOUR, max(1, min(caps)))
        if breaker := self._first.settings.breaker:
            pace = f"{breaker.limit:,} executions in {format_duration(breaker.window)}"
            self._if_fast["breaker"] = f"if the workspace passes {pace}"

    def _needs_of_the_host(self) -> Iterator[str]:
        if dropped := sorted({link.effect.via for link in self._loop if not link.effect.tagged}):
            yield f"It closes only where the host drops the tag from {listed(dropped)}, and echo can't restore it."
        elif self.guard is not None and (unechoed := sorted({it.effect.via for it in self._loop if self._is_lost(it)})):
            yield f"This needs the host to copy `source` and `cause` to {listed(unechoed)}."

    def _is_lost(self, link: Link) -> bool:
        """Whether the lineage is lost here, if the host carries none."""
        ends = link.effect.workflow, self._graph.nodes[link.target].workflow
        is_echoed = link.effect.via in ECHOED and all(workflow.settings.echo for workflow in ends)
        return link.effect.is_event and not is_echoed


def _refusal(link: Link, target: Workflow, on_path: bool, depth: int, spent: int) -> tuple[str, str] | None:
    settings = target.settings
    if settings.self_trigger and link.effect.tagged and link.effect.workflow is target:
        return "self_trigger", f"at {target.id}, which its own step can't start"
    if settings.cycle and on_path:
        return "cycle", f"when {target.id} comes round on the same record"
    if settings.max_depth is not None and depth > settings.max_depth:
        return "depth", f"at {target.id}, whose `max_depth` is {settings.max_depth}"
    if settings.cascade_budget is not None and depth > 1 and spent >= settings.cascade_budget:
        return "cascade_budget", f"after {settings.cascade_budget:,} starts"
    return None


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
        template = compile_template(effect.step.spec["value"])
        if not (isinstance(template, Whole) and template.lookups[0].path == "new"):
            self._new = object() if template.lookups else fingerprint(template.value)
        field = (record, fingerprint(effect.known["field"]))
        old, self._values[field] = self._values.get(field), self._new
        return old == self._new


def _least_wait(node: Node, goal: Step) -> float:
    """The time that an execution is sure to spend in waits on its way to a step."""
    steps = node.workflow.steps
    least: dict[int, float] = {node.first: 0}
    ahead = [node.first]
    while ahead:
        if (index := ahead.pop()) < len(steps):
            step = steps[index]
            spent = least[index] + ((step.model.length or 0) if step.do == "wait" else 0)
            for following in step.successors():
                if spent < least.get(following, inf):
                    least[following] = spent
                    ahead.append(following)
    return least.get(goal.index, 0)
