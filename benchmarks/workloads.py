"""Seeded inputs, each with the verdict that it must get.

Events come in numbered waves. A verdict depends only on earlier events of its own wave, and never on how fast they are
handled, so a slow contender can take the start of a wave and still be checked exactly.
"""

import itertools
import math
import random
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, NamedTuple

import orjson

from flowbrake.streams.kafka import connection

Json = dict[str, Any]

WORKFLOWS = 20
STARTS_PER_WORKSPACE = 4000  # well inside the default breaker (5,000) and the webhook caps (20 x 500)
NO_VOLUME_LIMITS: Json = {"breaker": {"limit": 100_000_000, "window": "5m"}, "hourly_caps": {"webhook": 100_000_000}}
COMPLETED = "completed"
HOOK = "https://hooks.example.com/"

_HOT_RECORDS = 100
_STARTS_PER_USER = 5  # of one workflow. From the sixth, `loop` may hold one to test its rhythm
_STORM_EVENTS_PER_NEIGHBOUR_EVENT = 200
_ENVELOPE = '{"specversion":"1.0","id":"%s","workspace":"%s","type":"%s","source":"%s","subject":"%s","data":{%s}}'


class Verdict(NamedTuple):
    workspace: str
    event: str
    subject: str
    workflow: str
    outcome: str
    """`status` or `status/reason`."""


class Event(NamedTuple):
    workspace: str
    value: bytes
    verdict: Verdict | None
    """None where no workflow matches."""


@cache
def partition_of(workspace: str, partitions: int) -> int:
    return connection.partition_of(workspace.encode(), partitions)


def workflow_id(number: int) -> str:
    return f"rule-{number:03}"


def _workflow(number: int, wait: str | None) -> Json:
    trigger = (
        {"event": "field.changed", "where": {"field": f"field-{number}"}},
        {"event": "field.changed", "where": {"field": f"field-{number}"}},
        {"event": "tag.added", "where": {"tag": f"tag-{number}"}},
        {"event": f"order.stage-{number}"},
    )[number % 4]
    call = {"id": "call", "do": "webhook", "url": HOOK + "{{ event.subject }}", "text": "Hello, {{ contact.name }}"}
    steps = [{"id": "pause", "do": "wait", "for": wait}, call] if wait else [call]
    return {"id": workflow_id(number), "triggers": [trigger], "steps": steps}


@cache
def _change(number: int, changed: bool = True) -> tuple[str, str]:
    """The type and data of an event that matches workflow `number`."""
    contact = '"contact":{"name":"Ada"}'
    if number % 4 == 2:
        return "tag.added", f'"tag":"tag-{number}",{contact}'
    if number % 4 == 3:
        return f"order.stage-{number}", f'"total":120,{contact}'
    return "field.changed", f'"field":"field-{number}","old":"open","new":"{"won" if changed else "open"}",{contact}'


def _event(
    dice: random.Random, workspace: str, number: int, subject: str, outcome: str | None, source: str = "user:ann"
) -> Event:
    event_id = f"{dice.getrandbits(128):032x}"
    kind, data = _change(number, outcome != "skipped/no_change")
    value = (_ENVELOPE % (event_id, workspace, kind, source, subject, data)).encode()
    verdict = Verdict(workspace, event_id, subject, workflow_id(number), outcome) if outcome else None
    return Event(workspace, value, verdict)


def _record(dice: random.Random) -> str:
    return f"deal:{dice.getrandbits(64):016x}"


def _fresh(dice: random.Random, workspaces: list[str], outcome: str = COMPLETED) -> Event:
    return _event(dice, dice.choice(workspaces), dice.randrange(WORKFLOWS), _record(dice), outcome)


def _clean(dice: random.Random, workspaces: list[str]) -> Iterator[Event]:
    while True:
        yield _fresh(dice, workspaces)


def _steady(dice: random.Random, workspaces: list[str]) -> Iterator[Event]:
    """Of each 100 events, 95 run. Three repeat a record, one is delivered again and one changes nothing."""
    while True:
        ran = [_fresh(dice, workspaces) for _ in range(95)]
        yield from ran
        again, *repeats = dice.sample(ran, 4)
        yield again._replace(verdict=again.verdict._replace(outcome="skipped/duplicate"))
        for workspace, _, verdict in repeats:
            number = int(verdict.workflow.removeprefix("rule-"))
            yield _event(dice, workspace, number, verdict.subject, "skipped/dedup")
        yield _event(dice, dice.choice(workspaces), 0, _record(dice), "skipped/no_change")


def _sustained(dice: random.Random, workspaces: list[str], moment: int = 0, day: int = 0) -> Iterator[Event]:
    """Of each 100 events, 98 run under either preset. One is delivered again and one changes nothing.

    Where `moment` events come at a time and `day` in 24 hours, both hundreds, the edge of `duplicate` is tested: the
    one that is refused first came a moment less than a day before, and one that runs came exactly a day before.
    """
    starts: Counter[tuple[str, int]] = Counter()
    first_user = dice.getrandbits(32)

    def by_some_user() -> Event:
        workspace, number = rule = dice.choice(workspaces), dice.randrange(WORKFLOWS)
        source = f"user:{first_user + starts[rule] // _STARTS_PER_USER:x}"
        starts[rule] += 1
        return _event(dice, workspace, number, _record(dice), COMPLETED, source)

    to_run_again: dict[int, Event] = {}
    to_refuse: dict[int, Event] = {}
    for position in itertools.count(0, 100):
        ran = [by_some_user() for _ in range(97)]
        yield from ran
        yield to_run_again.pop(position, None) or by_some_user()
        again = to_refuse.pop(position, ran[0])
        yield again._replace(verdict=again.verdict._replace(outcome="skipped/duplicate"))
        yield _event(dice, dice.choice(workspaces), 0, _record(dice), "skipped/no_change")
        if day:
            to_run_again[position + day], to_refuse[position + day - moment] = ran[:2]


def _storm(dice: random.Random, workspaces: list[str]) -> Iterator[Event]:
    """A sync hammers a few records of the first workspace, and a third of its events are the workflows' own."""
    stormy, *neighbours = workspaces
    hot = [(number % WORKFLOWS, _record(dice)) for number in range(_HOT_RECORDS)]
    for number, subject in hot:
        yield _event(dice, stormy, number, subject, COMPLETED)
    for position in itertools.count():
        number, subject = dice.choice(hot)
        if position % _STORM_EVENTS_PER_NEIGHBOUR_EVENT == 0:
            yield _fresh(dice, neighbours)
        elif position % 3 == 0:
            yield _event(dice, stormy, number, subject, "skipped/self_trigger", f"automation:{workflow_id(number)}")
        else:
            yield _event(dice, stormy, number, subject, "skipped/dedup", "api:sync")


def _sparse(dice: random.Random, workspaces: list[str]) -> Iterator[Event]:
    """Nine in ten match nothing: seven by their field or tag, and two by their type."""
    unwatched = range(9000, 9009)
    while True:
        yield _fresh(dice, workspaces)
        for number in unwatched:
            yield _event(dice, dice.choice(workspaces), number, _record(dice), None)


@dataclass(frozen=True)
class Workload:
    name: str
    shape: Callable[[random.Random, list[str]], Iterator[Event]]
    workspaces: list[str]
    workflows: int = WORKFLOWS
    """Events match the first 20, however many there are."""
    policy: Json = field(default_factory=dict)
    waits: dict[str, str] = field(default_factory=dict)
    """The workspaces whose workflows wait before their action, and for how long."""

    def wave(self, seed: int, number: int, size: int) -> list[Event]:
        dice = random.Random(f"{self.name}/{seed}/{number}")
        return list(itertools.islice(self.shape(dice, self.workspaces), size))

    def documents(self) -> Iterator[Json]:
        """The workspace files."""
        for workspace in self.workspaces:
            workflows = [_workflow(number, self.waits.get(workspace)) for number in range(self.workflows)]
            yield {"workspace": workspace, "policy": self.policy, "workflows": workflows}

    def commands(self) -> Iterator[Event]:
        """The commands that publish the workspace files."""
        for document in self.documents():
            if self.policy:
                yield command(document["workspace"], "policy.set", {"policy": self.policy})
            for definition in document["workflows"]:
                yield command(document["workspace"], "workflow.publish", {"definition": definition})


_command_numbers = itertools.count()


def command(workspace: str, kind: str, data: Json) -> Event:
    envelope = {"id": f"command-{next(_command_numbers)}", "workspace": workspace, "type": kind, "source": "user:admin"}
    return Event(workspace, orjson.dumps({**envelope, "data": data}), None)


def tenants(count: int, stem: str = "tenant") -> list[str]:
    return [f"{stem}-{number}" for number in range(count)]


def _room_for(starts: float, at_least: int) -> int:
    """Enough workspaces that no default limit on volume objects."""
    return max(at_least, math.ceil(starts / STARTS_PER_WORKSPACE))


def clean(total: int) -> Workload:
    """Every event runs one workflow. `total`, here and below, is how many events all the waves will hold."""
    return Workload("clean", _clean, tenants(_room_for(total, 100)))


def steady(total: int) -> Workload:
    return Workload("steady", _steady, tenants(_room_for(total, 100)))


def sparse(total: int) -> Workload:
    return Workload("sparse", _sparse, tenants(_room_for(total / 10, 100)))


def storm(total: int, partitions: int) -> Workload:
    count = _room_for(total / _STORM_EVENTS_PER_NEIGHBOUR_EVENT, 1)
    neighbours = _on_partition(partition_of("stormy", partitions), partitions, count, "neighbour")
    return Workload("storm", _storm, ["stormy", *neighbours])


def sustained(total: int, partitions: int, moment: int = 0, day: int = 0) -> Workload:
    """Its partitions are equally busy, so that a backlog takes all through the same hours together."""
    count = math.ceil(_room_for(total, 100) / partitions)
    workspaces = [name for number in range(partitions) for name in _on_partition(number, partitions, count, "tenant")]
    return Workload("sustained", partial(_sustained, moment=moment, day=day), workspaces)


def _on_partition(partition: int, partitions: int, count: int, stem: str) -> list[str]:
    names = (f"{stem}-{number}" for number in itertools.count())
    return list(itertools.islice((name for name in names if partition_of(name, partitions) == partition), count))


def unlimited(name: str, workspaces: list[str], outcome: str = COMPLETED, **policy: Any) -> Workload:
    """Every event starts one workflow, and the limits on volume are counted but out of reach."""

    def shape(dice: random.Random, workspaces: list[str]) -> Iterator[Event]:
        while True:
            yield _fresh(dice, workspaces, outcome)

    return Workload(name, shape, workspaces, policy=NO_VOLUME_LIMITS | policy)
