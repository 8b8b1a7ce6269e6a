"""Plays one world against the engine, with no admin, and scores it from the outputs alone."""

import heapq
from collections import Counter
from dataclasses import dataclass, field
from itertools import count

import orjson

from benchmarks.judge.world import START, Arrival, World
from flowbrake.processors.engine import Engine
from flowbrake.processors.model.limits import DAY, SECOND
from flowbrake.processors.model.port import BULK_STEPS, DEAD_LETTERS, NOTIFICATIONS, STEPS, Feed, Json
from flowbrake.state.memory import MemoryStore

PROMPT = 5 * SECOND
AFTERMATH = 60 * DAY
FEED = Feed("regular", {"file": "world"})
NOT_WORK = ("conditions", "duplicate", "no_change", "own_message")
"""A start that is skipped for one of these was never wanted."""


@dataclass
class Start:
    held_since: int | None = None
    delay: int = 0
    lost: bool = False


@dataclass
class Score:
    starts: int = 0
    lost: int = 0
    """Skipped, canceled or left held by a guard, in whole or in part; or never sent, for want of our answer."""
    prompt: int = 0
    longest_delay: int = 0
    laps: int = 0
    ended: bool = True
    alarms: Counter[str] = field(default_factory=Counter)
    reasons: Counter[str] = field(default_factory=Counter)
    """For which work was held or skipped."""
    dead_letters: int = 0


def play(world: World, preset: str) -> Score:
    return _Game(world, preset).play()


class _Game:
    def __init__(self, world: World, preset: str) -> None:
        self._world, self._score = world, Score()
        self._engine = Engine(MemoryStore(), sweeps=False)
        self._engine.tick(START)
        self._engine.install("world", {**world.policy, "preset": preset}, world.workflows, START)
        self._coming: list[tuple[int, int, Arrival]] = []
        self._serials = count(1)
        self._unanswered: dict[str, Arrival] = {}  # by the id of the event before it
        self._starts: dict[str, Start] = {}
        for arrival in world.arrivals:
            self._expect(arrival, START)

    def play(self) -> Score:
        engine, coming, score = self._engine, self._coming, self._score
        last = START
        while score.laps < self._world.most_laps:
            due = engine.next_due
            if due is not None and due <= (coming[0][0] if coming else last + AFTERMATH):
                engine.tick(due)
                engine.work()
                self._read_outputs()
            elif coming:
                last = coming[0][0]
                self._send(*heapq.heappop(coming))
            else:
                break
        score.ended = score.laps < self._world.most_laps
        ran = [start.delay for start in self._starts.values() if not start.lost and start.held_since is None]
        score.starts = len(self._starts) + sum(map(_length, self._unanswered.values()))
        score.lost = score.starts - len(ran)
        score.prompt = sum(delay <= PROMPT for delay in ran)
        score.longest_delay = max(ran, default=0)
        return score

    def _expect(self, arrival: Arrival, since: int) -> None:
        heapq.heappush(self._coming, (since + round(arrival.at), next(self._serials), arrival))

    def _send(self, at: int, serial: int, arrival: Arrival) -> None:
        id = str(serial)
        event: Json = {**arrival.event, "workspace": "world", "id": id}
        if "age" in event:
            event["time"] = at - event.pop("age")
        if arrival.then is not None:
            self._expect(arrival.then, at)
        if arrival.once_answered is not None:
            self._unanswered[id] = arrival.once_answered
        self._engine.handle(FEED, serial, at, orjson.dumps(event))
        if not self._read_outputs():
            self._go_on_after(id)  # no workflow wants it

    def _go_on_after(self, id: str) -> None:
        if (waiting := self._unanswered.pop(id, None)) is not None:
            self._expect(waiting, self._engine.clock)

    def _read_outputs(self) -> bool:
        outputs = self._engine.take_outputs()
        for topic, _, value, label in outputs:
            output = orjson.loads(value)
            if topic in (STEPS, BULK_STEPS):
                self._take_step(output)
            elif topic == NOTIFICATIONS and output["data"]["severity"] != "info":
                self._score.alarms[label] += 1
            elif topic == DEAD_LETTERS:
                self._score.dead_letters += 1
            elif output["type"].startswith("execution."):
                self._take_entry(output["data"])
        return bool(outputs)

    def _take_step(self, step: Json) -> None:
        self._go_on_after(step["data"]["event"])
        replies = list(self._world.react(step)) if self._world.react else []
        self._score.laps += bool(replies)
        for reply in replies:
            self._expect(reply, self._engine.clock)

    def _take_entry(self, entry: Json) -> None:
        status, reason, now = entry["status"], entry["reason"], self._engine.clock
        if status != "held":
            self._go_on_after(entry["event"])  # a person who is refused writes on, so each loss counts once
        if status == "skipped" and reason in NOT_WORK:
            self._starts.pop(entry["execution"], None)
            return
        start = self._starts.setdefault(entry["execution"], Start())
        if start.held_since is not None:
            start.delay += now - start.held_since
        start.held_since = now if status == "held" else None
        has_skipped_a_step = any(step["reason"] == "repeats" for step in entry["steps"])
        start.lost |= status == "skipped" or reason in ("expired", "overflow") or has_skipped_a_step
        if status in ("held", "skipped") or has_skipped_a_step:
            self._score.reasons[reason or "repeats"] += 1


def _length(first: Arrival) -> int:
    length = 1
    while (following := first.then or first.once_answered) is not None:
        first, length = following, length + 1
    return length
