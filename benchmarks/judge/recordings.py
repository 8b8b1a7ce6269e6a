"""Makes worlds of recorded traffic: JSON lines of events, each with its `time`, plain or gzipped.

`message.sent` and `record.restored` are what our side did, so they aren't replayed; the next event on that record waits
for our own answer instead. A record that was restored `FIGHT_LAPS` times is a fight, and one restored less often is
left out. All else is honest. A workspace file beside a recording, with the same name, gives its workflows and policy.
Without one, each type of event starts one step.
"""

import gzip
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import click
import orjson

from benchmarks.judge.runaways import keeps
from benchmarks.judge.world import NOTIFY, REPLY, WEBHOOK, Arrival, World, event, rule, talk
from flowbrake.files import load_workspace
from flowbrake.processors.model.clock import parse_time
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.port import Json

SENT, RESTORED = "message.sent", "record.restored"
FIGHT_LAPS = 8
STEP_FOR = {"message.received": REPLY, "record.created": NOTIFY}
Timed = tuple[int, Json]


def worlds(folder: Path) -> tuple[list[World], list[World]]:
    """The honest ones, and the fights."""
    paths = sorted([*folder.glob("*.jsonl"), *folder.glob("*.jsonl.gz")])
    if not paths:
        raise click.ClickException(f"{folder} has no file whose name ends in .jsonl or .jsonl.gz.")
    honest, fights = [], []
    for path in paths:
        name = path.name.removesuffix(".gz").removesuffix(".jsonl")
        records: dict[str, list[Timed]] = defaultdict(list)
        for at, each in sorted(_read(path), key=lambda timed: timed[0]):
            records[str(each.get("subject") or each.get("conversation"))].append((at, each))
        calm = []
        for subject, events in records.items():
            restored = sum(each["type"] == RESTORED for _, each in events)
            if restored >= FIGHT_LAPS:
                fights.append(_fight(f"{name}: {subject}", events))
            elif not restored and any(each["type"] != SENT for _, each in events):
                calm.append(events)
        if calm:
            honest.append(_honest(name, calm, _workspace_beside(folder, name)))
    return honest, fights


def _read(path: Path) -> Iterator[Timed]:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                try:
                    each = orjson.loads(line)
                    yield parse_time(each.pop("time")), {**each, "type": str(each["type"])}
                except (ValueError, KeyError, TypeError, AttributeError) as error:
                    problem = f"{path}:{number}: This isn't an event with a `type` and a `time`."
                    raise click.ClickException(problem) from error


def _workspace_beside(folder: Path, name: str) -> Json | None:
    paths = [folder / f"{name}.{ending}" for ending in ("yaml", "yml", "json")]
    return next((load_workspace(path) for path in paths if path.exists()), None)


def _turns(events: list[Timed], since: int) -> list[tuple[float, Json, bool]]:
    turns: list[tuple[float, Json, bool]] = []
    follows_ours = False
    for at, each in events:
        if each["type"] not in (SENT, RESTORED):
            turns.append((at - since, each, follows_ours))
            since = at
        follows_ours = each["type"] in (SENT, RESTORED)
    return turns


def _honest(name: str, records: list[list[Timed]], workspace: Json | None) -> World:
    first = min(events[0][0] for events in records)
    midnight = first - first % DAY  # so that its days stay days
    arrivals = [talk(_turns(events, midnight)) for events in records]
    if workspace is not None:
        return World(name, workspace["workflows"], arrivals, policy=workspace.get("policy") or {})
    types = sorted({each["type"] for events in records for _, each in events} - {SENT})
    return World(name, [rule(f"on-{type}", type, STEP_FOR.get(type, WEBHOOK)) for type in types], arrivals)


def _fight(name: str, events: list[Timed]) -> World:
    """The other side changes a field that our rule keeps, at its recorded pace, for as long as we put it back."""
    changes = [
        Arrival(
            gap, event("field.changed", "record", each.get("source", "api"), field="text", old="ours", new="theirs")
        )
        for gap, each, _ in _turns(events, events[0][0])
    ]
    replies = iter([*changes[1:], *changes[-1:]])
    return World(name, [keeps("text", "ours")], changes[:1], lambda _: [next(replies)], len(changes))
