"""Everything outside the engine: the timeline, the host's mirror of each step, and other systems' reactions."""

import heapq
from collections.abc import Iterator
from itertools import count
from random import Random
from typing import Any, Final, NamedTuple

import orjson

from flowbrake.processors.definitions.step import Report
from flowbrake.processors.model.clock import format_time
from flowbrake.processors.model.events import STEP_RESULT
from flowbrake.processors.model.port import Json
from flowbrake.processors.steps.kinds import KINDS
from flowbrake.simulator.scenario import Reaction, Result, Scenario, TimelineItem

FROM_THE_STEP: Final = ("workspace", "subject", "conversation", "party")
COMMAND_ENVELOPE: Final = ("id", "type", "workspace", "source", "time")


class Input(NamedTuple):
    at: int
    document: Json
    is_command: bool = False
    answers: str | None = None
    """The execution whose step this reports or reacts to, whether or not the event says so."""
    fails: str | None = None
    """The kind of the plain step whose failure this reports."""


class _Step(NamedTuple):
    """What an answer needs of a step execution. A runaway loop may leave a million of them waiting."""

    do: str
    execution: str
    source: str
    cause: str
    place: Json
    params: Json
    attempt: int | None

    @classmethod
    def of(cls, event: Json) -> "_Step":
        place: Json = {key: event[key] for key in FROM_THE_STEP if key in event}
        do, data = event["type"].removeprefix("step."), event["data"]
        return cls(do, data["execution"], event["source"], event["cause"], place, data["params"], data.get("attempt"))


class _Pending(NamedTuple):
    at: int
    rank: int
    """Orders one instant. The timeline takes the first ranks, and each answer to a step takes the next free one."""
    inputs: Iterator[Input]
    """Made one by one, each when it is due."""
    left: int
    every: int = 0


class World:
    def __init__(self, scenario: Scenario) -> None:
        script = scenario.script
        self._workspace = scenario.workspace["workspace"]
        self._settings = script.world
        self._results = {result.step: result for result in script.world.results}
        self._ranks = count()
        self._mirrored = count(1)
        self._reacted = [count(1) for _ in script.world.reactions]
        # One for each reaction, so that adding a reaction at the end leaves the others' draws alone.
        self._chance = [Random(f"{script.world.seed}:{n}") for n in range(len(script.world.reactions))]
        self._field_values: dict[tuple[str, str, bytes], Any] = {}
        self._pending: list[_Pending] = []
        for number, item in enumerate(script.timeline, 1):
            at = script.start + item.at
            self._schedule(at, self._timeline(number, item, at), item.repeat, item.every)

    @property
    def next_at(self) -> int | None:
        return self._pending[0].at if self._pending else None

    def pop(self) -> Input:
        at, rank, inputs, left, every = heapq.heappop(self._pending)
        if left > 1:
            heapq.heappush(self._pending, _Pending(at + every, rank, inputs, left - 1, every))
        due = next(inputs)
        if due.document.get("time") is None:
            due.document["time"] = format_time(at)
        self._note_field(due.document)
        return due

    def answer(self, step_execution: Json, now: int) -> None:
        step = _Step.of(step_execution)
        result = self._results.get(step.do)
        if result is None and step.attempt is not None and self._settings.mirror != "off":
            result = Result(step=step.do)
        fails = result is not None and (step.attempt or 1) <= result.fail
        if not fails:
            self._carry_out(step, now)
        if result is not None and (fails or not result.silent):
            at = now + (self._settings.delay if result.after is None else result.after)
            self._schedule(at, self._result(step, step_execution["id"], result, fails, at), 1)

    def _carry_out(self, step: _Step, now: int) -> None:
        if (report := KINDS[step.do].report) is not None and self._settings.mirror != "off":
            at = now + self._settings.delay
            self._schedule(at, self._mirror(step, report, at), 1)
        for index, reaction in enumerate(self._settings.reactions):
            if reaction.step == step.do:
                for delay, copies in self._delays(index, reaction):
                    self._schedule(now + delay, self._react(index, reaction, step, now + delay), copies)

    def _delays(self, index: int, reaction: Reaction) -> list[tuple[int, int]]:
        """Each with the number of events that come after it."""
        shortest, longest = reaction.after or (self._settings.delay, self._settings.delay)
        if shortest == longest:
            return [(shortest, reaction.copies)]
        draw = self._chance[index].random  # the one method that Python keeps the same from version to version
        return [(shortest + int(draw() * (longest - shortest + 1)), 1) for _ in range(reaction.copies)]

    def _schedule(self, at: int, inputs: Iterator[Input], how_many: int, every: int = 0) -> None:
        if how_many:
            heapq.heappush(self._pending, _Pending(at, next(self._ranks), inputs, how_many, every))

    def _timeline(self, number: int, item: TimelineItem, first_at: int) -> Iterator[Input]:
        written = item.event
        if item.command is not None:
            written = {key: item.command[key] for key in COMMAND_ENVELOPE if key in item.command}
            written["data"] = {key: value for key, value in item.command.items() if key not in COMMAND_ENVELOPE}
        for n in count(1):
            defaults = {"id": f"timeline-{number}-{n}", "workspace": self._workspace, "source": "user"}
            yield Input(first_at + (n - 1) * item.every, defaults | _numbered(written, n), item.command is not None)

    def _mirror(self, step: _Step, report: Report, at: int) -> Iterator[Input]:
        n = next(self._mirrored)
        params = step.params
        event = self._from_the_host(step) | {"id": f"mirror-{n}", "type": report.event, "data": params}
        if report.on_new_record:
            event["subject"] = f"record:mirror-{n}"
        elif report.event == "field.changed":
            field, new = params[report.repeats["field"]], params[report.repeats["new"]]
            event["data"] = {"field": field, "old": self._field_values.get(_field_key(event, field)), "new": new}
        yield Input(at, event, answers=step.execution)

    def _result(self, step: _Step, id: str, result: Result, fails: bool, at: int) -> Iterator[Input]:
        said = {"error": result.error, "retry": result.retry} if fails else {"value": result.value}
        event = {"id": f"result-{id}", "type": STEP_RESULT, "data": {"step": id, "ok": not fails, **said}}
        plain = step.do if fails and step.attempt is None else None
        yield Input(at, self._from_the_host(step) | event, answers=step.execution, fails=plain)

    def _from_the_host(self, step: _Step) -> Json:
        mode = self._settings.mirror
        source = {"source": "api:sync" if mode == "untagged" else step.source}
        return step.place | source | ({"cause": step.cause} if mode == "tagged" else {})

    def _react(self, index: int, reaction: Reaction, step: _Step, at: int) -> Iterator[Input]:
        for n in self._reacted[index]:
            defaults = step.place | {"id": f"reaction-{index + 1}-{n}", "source": "api:outside"}
            if reaction.keep_cause:
                defaults["cause"] = step.cause
            yield Input(at, defaults | _numbered(reaction.event, n), answers=step.execution)

    def _note_field(self, event: Json) -> None:
        data = event.get("data")
        if event.get("type") == "field.changed" and isinstance(data, dict) and "field" in data and "new" in data:
            self._field_values[_field_key(event, data["field"])] = data["new"]


def _field_key(event: Json, field: Any) -> tuple[str, str, bytes]:
    record = event.get("conversation") if event.get("subject") is None else event["subject"]
    return str(event["workspace"]), str(record), orjson.dumps(field)


def _numbered(written: Json | None, n: int) -> Json:
    """A copy with `{n}` filled in. In JSON those three characters can only stand inside a text."""
    copy: Json = orjson.loads(orjson.dumps(written).replace(b"{n}", b"%d" % n))
    return copy
