"""What a simulation came to: each execution with what led to it, the counts, and how they differ from `expect`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from sys import intern
from typing import Final, NamedTuple

from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.model.port import Json
from flowbrake.processors.steps.kinds import KINDS
from flowbrake.simulator.origins import Origin
from flowbrake.simulator.scenario import Expect

WITHOUT_REASON: Final = ("completed", "waiting")
# How many of the latest executions, and how many ancestors of each, show which workflows were looping.
LOOP_SAMPLE: Final = 1000


@dataclass(slots=True)
class Execution:
    workflow: str
    subject: str | None
    parent: str | None
    """The execution that led to this one: by its lineage, or else as the pretend world knows it."""
    trigger: str
    state: str = ""
    detail: str | None = None
    steps: tuple[str, ...] = ()
    """The kinds of step that it emitted, and the reasons of those that logged one, each once."""
    is_in_shadow: bool = False


class Failure(NamedTuple):
    workflow: str
    reason: str
    error: str


class Difference(NamedTuple):
    what: str
    expected: int
    found: int

    def __str__(self) -> str:
        return f"{self.what}: expected {self.expected:,}, found {self.found:,}"


class Outcome:
    def __init__(self) -> None:
        self.executions: dict[str, Execution] = {}
        self.steps: Counter[str] = Counter()
        self.shadow_steps: Counter[str] = Counter()
        """Those that would have been emitted."""
        self.step_reasons: Counter[str] = Counter()
        self.notifications: Counter[str] = Counter()
        self.first_told: dict[str, str] = {}
        """What the first notification of each kind says."""
        self.failed_results: Counter[Failure] = Counter()
        """Each attempt or plain step that the host failed, or left unanswered."""
        self.refused_inputs: Counter[str] = Counter()
        """Dead letters and rejected commands, as sentences."""
        self.overran = False
        """It was stopped for passing the limit on executions."""
        self._emitted: dict[str, list[tuple[str, int]]] = {}

    def add_step(self, do: str, execution: str, attempt: int = 1) -> None:
        self.steps[do] += 1
        self._emitted.setdefault(execution, []).append((do, attempt))

    def add_failure(self, data: Json, plain_step: str | None) -> None:
        """The failure of a plain step is in no entry of its execution, which may long have completed."""
        self.failed_results[Failure(data["workflow"], data["reason"], data["error"])] += 1
        if plain_step is not None and (execution := self.executions.get(data["execution"])) is not None:
            execution.steps = _reworded(execution.steps, plain_step, f"{plain_step} (failed)")

    def add_entry(self, entry: Json, origin: Origin | None) -> None:
        data = entry["data"]
        execution = self.executions.get(data["execution"])
        if execution is None:
            parent = data["parent"] or (origin and origin.answers)
            trigger = origin.type if origin else "an event"
            execution = Execution(intern(data["workflow"]), entry.get("subject"), parent, trigger)
            self.executions[data["execution"]] = execution
        status, reason = data["status"], data["reason"]
        execution.state = intern(f"{status}/{reason}" if reason and status not in WITHOUT_REASON else status)
        execution.detail = data["detail"]
        execution.is_in_shadow = "shadow" in data
        unsent = [KINDS[step["do"]].sent_as or step["do"] for step in data["steps"] if "params" in step]
        self.shadow_steps.update(unsent)
        with_reason = [step for step in data["steps"] if step["reason"]]
        self.step_reasons.update(step["reason"] for step in with_reason)
        remarks = [f"{it['do']} ({'skipped: ' * (it['status'] == SKIPPED)}{it['reason']})" for it in with_reason]
        for do, attempt in self._emitted.pop(data["execution"], ()):
            execution.steps = _reworded(execution.steps, _attempted(do, attempt - 1), _attempted(do, attempt))
        execution.steps = tuple(dict.fromkeys([*execution.steps, *(f"would {do}" for do in unsent), *remarks]))

    def counts(self) -> Json:
        """The keys of `expect`, with no zero counts. `shadow_steps` is there only if there were any."""
        states = Counter((execution.workflow, execution.state) for execution in self.executions.values())
        executions: dict[str, dict[str, int]] = {}
        for (workflow, state), number in states.items():
            executions.setdefault(workflow, {})[state] = number
        return {
            "executions": executions,
            "steps": dict(self.steps),
            "step_reasons": dict(self.step_reasons),
            "notifications": dict(self.notifications),
            **({"shadow_steps": dict(self.shadow_steps)} if self.shadow_steps else {}),
        }

    def differences(self, expect: Expect) -> list[Difference]:
        wanted = expect.model_dump(exclude_unset=True)
        expected = dict(_flatten(wanted))
        found = dict(_flatten({key: counts for key, counts in self.counts().items() if key in wanted}))
        compared = (Difference(" ".join(key), expected.get(key, 0), found.get(key, 0)) for key in expected | found)
        return [each for each in compared if each.expected != each.found]

    def looping(self) -> list[str]:
        """The workflows that the latest executions came round through. Empty where the volume came from outside."""
        names: set[str] = set()
        for latest in islice(reversed(self.executions.values()), LOOP_SAMPLE):
            seen_at: dict[str, int] = {}
            for place, ancestor in enumerate(islice(self._lineage(latest), LOOP_SAMPLE)):
                if (first := seen_at.setdefault(ancestor.workflow, place)) != place:
                    names.update(list(seen_at)[first:])
                    break
        return sorted(names)

    def _lineage(self, execution: Execution | None) -> Iterator[Execution]:
        while execution is not None:
            yield execution
            execution = self.executions.get(execution.parent or "")


def _attempted(do: str, attempts: int) -> str:
    return f"{do} ({attempts} attempts)" if attempts > 1 else do


def _reworded(steps: tuple[str, ...], old: str, new: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*(new if step == old else step for step in steps), new]))


def _flatten(counts: Json, prefix: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], int]]:
    for key, value in counts.items():
        if isinstance(value, dict):
            yield from _flatten(value, (*prefix, key))
        else:
            yield (*prefix, key), value
