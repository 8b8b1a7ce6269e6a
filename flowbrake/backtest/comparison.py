"""Pairs the executions of two runs by the event that started them, and counts how they differ.

An event's executions are kept only until all have finished on both sides, so memory follows the unfinished work and
not the length of the recording.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Final, Literal, NamedTuple

import orjson

from flowbrake.processors.executions.states import HELD, PARKED, SKIPPED
from flowbrake.processors.model.port import (
    BULK_STEPS,
    DEAD_LETTERS,
    LOG,
    NOTIFICATIONS,
    SHADOW_LABEL,
    STEPS,
    Json,
    Output,
)
from flowbrake.processors.model.values import fingerprint, quote

NOT_STARTED: Final = "not started"

Side = Literal["old", "new"]


class Sent(NamedTuple):
    """What a host sees of a step."""

    do: str
    subject: str
    params: Json

    def identity(self) -> str:
        return fingerprint(list(self))


@dataclass
class Execution:
    entry: Json = field(default_factory=dict)
    """Its last in the log."""
    state: str = NOT_STARTED
    steps: list[Sent] = field(default_factory=list)
    skips: list[str] = field(default_factory=list)
    """Why a guard skipped a step, in words."""
    holds: set[str] = field(default_factory=set)
    """Each reason for which it has been held."""


@dataclass
class Totals:
    executions: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    steps: Counter[str] = field(default_factory=Counter)
    notifications: Counter[str] = field(default_factory=Counter)
    step_reasons: Counter[str] = field(default_factory=Counter)
    delayed: Counter[str] = field(default_factory=Counter)
    """Executions that were held and then went on, by reason. Their last state doesn't show it."""
    dead_letters: int = 0

    def as_json(self) -> Json:
        keys = ("executions", "steps", "notifications", "step_reasons", "delayed")
        return {key: getattr(self, key) for key in keys}


class Change(NamedTuple):
    """Where `old` and `new` are one state, the steps differ."""

    workflow: str
    old: str
    new: str


class Comparison:
    def __init__(self, examples: int, watching: frozenset[str] = frozenset()) -> None:
        """`watching` names the workflows with a `when`, which an event may start much later on one side."""
        self._watching = watching
        self.totals: dict[Side, Totals] = {"old": Totals(), "new": Totals()}
        self.changes: Counter[Change] = Counter()
        self.examples: defaultdict[Change, list[Json]] = defaultdict(list)
        self._examples_wanted = examples
        self._open: dict[str, dict[Side, dict[str, Execution]]] = {}
        self._touched: dict[str, None] = {}

    def take(self, side: Side, outputs: list[Output]) -> None:
        totals = self.totals[side]
        for topic, _, value, label in outputs:
            if topic in (STEPS, BULK_STEPS):
                totals.steps[label] += 1
                step = orjson.loads(value)
                self._execution(side, step["data"]).steps.append(Sent(label, step["subject"], step["data"]["params"]))
            elif label.startswith(SHADOW_LABEL):
                continue  # it reaches nobody, under either version
            elif topic == LOG and (entry := orjson.loads(value))["type"].startswith("execution."):
                execution = self._execution(side, entry["data"])
                execution.entry, execution.state = entry, label
                if entry["data"]["status"] == HELD:
                    execution.holds.add(entry["data"]["reason"])
                for logged in entry["data"]["steps"]:
                    if logged["reason"]:
                        totals.step_reasons[logged["reason"]] += 1
                    if logged["status"] == SKIPPED:
                        execution.skips.append(f"{logged['do']} is skipped as {logged['reason']}")
            elif topic == NOTIFICATIONS:
                totals.notifications[label] += 1
            elif topic == DEAD_LETTERS:
                totals.dead_letters += 1

    def compare_finished(self) -> None:
        """Call it when both sides have had the same inputs."""
        for event in self._touched:
            executions = (each for side in self._open[event].values() for each in side.values())
            if not any(execution.state.startswith(PARKED) for execution in executions) and not self._may_follow(event):
                self._compare(self._open.pop(event))
        self._touched.clear()

    def _may_follow(self, event: str) -> bool:
        """Whether a start by a `when` has no counterpart so far."""
        if not self._watching:
            return False
        old, new = (
            Counter(it.entry["data"]["workflow"] for it in side.values()) for side in self._open[event].values()
        )
        return any(old[workflow] != new[workflow] for workflow in self._watching.intersection(old | new))

    def compare_the_rest(self) -> None:
        for sides in self._open.values():
            self._compare(sides)
        self._open.clear()
        self._touched.clear()

    def _execution(self, side: Side, data: Json) -> Execution:
        self._touched[data["event"]] = None
        sides = self._open.setdefault(data["event"], {"old": {}, "new": {}})
        return sides[side].setdefault(data["execution"], Execution())

    def _compare(self, sides: dict[Side, dict[str, Execution]]) -> None:
        alike: dict[tuple[str, str], dict[Side, list[Execution]]] = defaultdict(lambda: {"old": [], "new": []})
        for side, executions in sides.items():
            for execution in executions.values():
                workflow = execution.entry["data"]["workflow"]
                self.totals[side].executions[workflow][execution.state] += 1
                if execution.state.startswith(("completed", "waiting")):
                    self.totals[side].delayed.update(sorted(execution.holds))
                alike[workflow, execution.entry["subject"]][side].append(execution)
        for (workflow, _), pairs in alike.items():
            for old, new in zip_longest(pairs["old"], pairs["new"], fillvalue=Execution()):
                difference = _difference(old.steps, new.steps)
                if old.state != new.state or difference:
                    self._count(Change(workflow, old.state, new.state), old, new, difference)

    def _count(self, change: Change, old: Execution, new: Execution, difference: str | None) -> None:
        self.changes[change] += 1
        if len(self.examples[change]) < self._examples_wanted:
            entry = new.entry or old.entry
            reasons = [
                f"{side}: {detail}"
                for side, execution in (("old", old), ("new", new))
                if execution.entry and (detail := execution.entry["data"]["detail"])
            ]
            parts = reasons if reasons and old.state != new.state else [difference] if difference else []
            if old.skips != new.skips:
                parts += [f"{side}: {it.skips[0]}" for side, it in (("old", old), ("new", new)) if it.skips]
            detail = "; ".join(parts) or None
            example = {"event": entry["data"]["event"], "subject": entry["subject"], "time": entry["time"]}
            self.examples[change].append({**example, "detail": detail})


def _difference(old: list[Sent], new: list[Sent]) -> str | None:
    """The first, in words."""
    if [step.do for step in old] != [step.do for step in new]:
        return f"steps: {_kinds(old)} -> {_kinds(new)}"
    for was, now in zip(old, new, strict=True):
        if was.identity() != now.identity():
            before, after = ({**step.params, "subject": step.subject} for step in (was, now))
            for key in before | after:
                if (key in before, fingerprint(before.get(key))) != (key in after, fingerprint(after.get(key))):
                    values = (quote(side[key]) if key in side else "absent" for side in (before, after))
                    return f"{was.do} {key}: {' -> '.join(values)}"
    return None


def _kinds(steps: list[Sent]) -> str:
    return ", ".join([step.do for step in steps[:8]] + ["…"] * (len(steps) > 8)) or "none"
