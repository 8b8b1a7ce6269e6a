"""Answers the attempts of `try` steps in a replay, where recorded results name steps by ids that it doesn't have.

Such an id does tell the workflow, and which step of its execution it was. With the record and the time, that finds the
result of an attempt. An attempt that has none is taken to succeed at once.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

import orjson

from flowbrake.processors.engine import Engine
from flowbrake.processors.executions.results import STEP_ID
from flowbrake.processors.model.events import STEP_RESULT
from flowbrake.processors.model.lineage import CODE_WIDTH, code_of
from flowbrake.processors.model.port import BULK_STEPS, STEPS, Json, Output
from flowbrake.streams.embedded.replay import Line, Replay, refusal_of

MADE_UP: Final = "backtest-result:"
FROM_THE_STEP: Final = ("workspace", "source", "subject", "conversation", "party", "cause")


class Recorded(NamedTuple):
    step: str
    at: int
    data: Json


def _recorded(line: Line) -> Recorded | None:
    event = line.parsed
    if line.refusal is not None or not isinstance(event, dict) or event.get("type") != STEP_RESULT:
        return None
    data = event.get("data")
    if not isinstance(data, dict) or not isinstance(data.get("ok"), bool) or not isinstance(data.get("step"), str):
        return None
    return Recorded(data["step"], line.at, data) if STEP_ID.fullmatch(data["step"]) else None


def _place_in_execution(step: str) -> str:
    return step.rpartition("-s")[2]


class Results:
    """The recorded ones near the time that the replay has come to."""

    def __init__(self, reach: int) -> None:
        self.reach = reach
        """How far in time a result may lie from its attempt: the longest `timeout`."""
        # By workflow and record, and then by step, so that of repeats the first counts.
        self._near: dict[tuple[str, str | None], dict[str, Recorded]] = defaultdict(dict)

    def note(self, lines: Iterable[Line]) -> None:
        for line in lines:
            if (result := _recorded(line)) is not None:
                subject = line.parsed.get("subject")
                record = None if subject in (None, result.step) else str(subject)
                self._near[result.step[:CODE_WIDTH], record].setdefault(result.step, result)

    def forget_before(self, now: int) -> None:
        for key, results in list(self._near.items()):
            for step in [step for step, result in results.items() if result.at < now - self.reach]:
                del results[step]
            if not results:
                del self._near[key]

    def steps(self) -> set[str]:
        return {step for results in self._near.values() for step in results}

    def find(self, attempt: Json, now: int, taken: dict[str, str]) -> Recorded | None:
        """A version with other steps or delays may make the attempt at another place and time than the recorded one."""
        step = attempt["id"]
        place = _place_in_execution(step)
        for record in (attempt["subject"], None):
            results = self._near.get((step[:CODE_WIDTH], record), {})
            if step in results and step not in taken:
                return results[step]
            later = None
            for result in results.values():
                if result.at > now + self.reach:
                    break
                if result.step not in taken and result.at >= now - self.reach:
                    if _place_in_execution(result.step) == place:
                        return result
                    later = later or (result if result.at >= now else None)
            if later is not None:
                return later
        return None


class StandIn:
    """A replay with a host. It goes from one timer or line to the next, as an attempt may be answered in between."""

    def __init__(self, replay: Replay, engine: Engine, results: Results, counts: Counter[str]) -> None:
        self._replay = replay
        self._engine = engine
        self._results = results
        self._counts = counts
        self._taken: dict[str, str] = {}  # the id of an attempt, by that which its recorded result names
        self._passed: set[str] = set()  # the ids in results that came before any attempt had taken them
        self._answers: list[Json] = []

    def hear(self, outputs: list[Output]) -> None:
        for topic, _, value, _ in outputs:
            if topic in (STEPS, BULK_STEPS) and b'"first_attempt"' in value:
                step = orjson.loads(value)
                # Or a workflow that tries something on each result would go round here, with no line to bound it.
                if "attempt" in step["data"] and not step["data"]["event"].startswith(MADE_UP):
                    self._answer(step)

    def take(self, lines: Sequence[Line]) -> None:
        near = self._results.steps()
        self._taken = {step: attempt for step, attempt in self._taken.items() if step in near}
        self._passed &= near
        for line in lines:
            is_due = (due := self._engine.next_due) is not None and due <= line.at
            if is_due and not (line.refusal or refusal_of(line.value, line.parsed)):  # a dead letter ends no wait
                self._catch_up(line.at)
            self._replay.take([self._readdressed(line)])
            self._catch_up(self._engine.clock)

    def finish(self, until: int | None) -> None:
        self._catch_up(max(until or 0, self._engine.clock))
        self._replay.finish(until)

    def _answer(self, attempt: Json) -> None:
        now = self._engine.clock
        result = self._results.find(attempt, now, self._taken)
        self._counts["assumed" if result is None else "recorded"] += 1
        if result is not None:
            self._taken[result.step] = attempt["id"]
            if result.step not in self._passed:
                return
        name = [attempt["subject"], now, *(attempt["data"][key] for key in ("event", "workflow", "step", "attempt"))]
        event: Json = {key: attempt[key] for key in FROM_THE_STEP if key in attempt}
        data = {**({"ok": True} if result is None else result.data), "step": attempt["id"]}
        self._answers.append({**event, "id": MADE_UP + code_of(str(name)), "type": STEP_RESULT, "data": data})

    def _readdressed(self, line: Line) -> Line:
        if (result := _recorded(line)) is None:
            return line
        if result.step not in self._taken:
            self._passed.add(result.step)
            return line
        event = {**line.parsed, "data": {**result.data, "step": self._taken[result.step]}}
        return line._replace(value=orjson.dumps(event), parsed=event)

    def _catch_up(self, until: int) -> None:
        while True:
            if self._answers:
                answers, self._answers = self._answers, []
                self._replay.take([Line(0, self._engine.clock, orjson.dumps(it), it) for it in answers])
            elif (due := self._engine.next_due) is not None and due <= until:
                self._replay.advance(due)
            else:
                return
