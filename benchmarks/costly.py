"""The costliest input that is allowed, of each kind that the engine counts differently."""

import base64
import random
from collections.abc import Callable
from functools import cache
from typing import Final, NamedTuple

import orjson

from benchmarks import workloads
from benchmarks.workloads import Event, Json
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.limits import MAX_DEFINITION_MEMORY, MAX_INPUT_BYTES, MAX_WORKFLOW_STEPS
from flowbrake.processors.workspaces.workspace import BASE_BYTES

WORKSPACE: Final = "costly"
_DATA_BYTES: Final = MAX_INPUT_BYTES - 1024  # the rest is for the envelope
_NO_LIMITS: Final = {"breaker": False, "hourly_caps": False, "max_steps": False, "dedup": False, "burst": False}


class Kind(NamedTuple):
    name: str
    workflows: list[Json]
    make: Callable[[int], Event]
    """The input with this number."""
    rate: int
    """Inputs a second."""
    outcome: str
    """What the log must say of some of them, as `status/reason` or the type of a command's answer."""
    topic: str = "mutations"

    def commands(self) -> list[Event]:
        """Publish its workflows, and as many that no event starts as the workspace then has room for."""
        room = MAX_DEFINITION_MEMORY - BASE_BYTES - sum(map(_memory, self.workflows))
        idle = [_idle(number) for number in range(room // _memory(_idle(0)))]
        policy = workloads.command(WORKSPACE, "policy.set", {"policy": _NO_LIMITS})
        return [policy, *map(_publish, self.workflows + idle)]


def kinds() -> list[Kind]:
    searches = {"any": [{"items": {"contains": f"x{n}"}} for n in range(10_000)]}
    copies = [{"do": "webhook", "url": workloads.HOOK, "body": "{{ body }}"}] * 200
    stores = [{"do": "goal", "event": "ping", "where": {"status": "closed"}}]
    numbers, lists = {"items": [0] * (_DATA_BYTES // 2)}, {"items": [[]] * (_DATA_BYTES // 3)}
    text = {"body": base64.b64encode(random.Random(1).randbytes(_DATA_BYTES * 3 // 4)).decode()}  # hardly compresses
    addressed = [_addresses(f"w{n}", "ping", f"{n}.org") for n in range(60)]
    whole_turn = _many(1, conditions=searches)
    pattern = {"text": {"matches": "a[ab]{900}c"}}
    near_misses = {"text": "".join(random.Random(1).choices("ab", (9, 1), k=89_000))}  # RE2's cache is no help
    longest = [{"do": "notify"}] * MAX_WORKFLOW_STEPS
    timed = [{"do": "wait", "for": "1s"}, *copies[:33]]
    crowd = [{"do": "goal", "event": "ping", "where": {"round": "over"}}, {"do": "notify"}]
    rounds = [_events({"round": "on"})] * 24 + [_events({"round": "over"})]
    return [
        Kind("searches", _many(36, conditions=searches), _events(numbers), 10, "failed/over_budget"),
        Kind("one search", whole_turn, _events({"items": [0] * 1000}), 10, "skipped/conditions"),
        Kind("patterns", _many(50, conditions=pattern), _events(near_misses), 10, "skipped/conditions"),
        Kind("copies", _many(20, steps=copies), _events(text), 10, "failed/over_budget"),
        Kind("timers", _many(200, steps=timed), _events(text), 10, "waiting/None"),
        Kind("fan-out", _many(500, steps=longest), _events({}), 10, "completed/None"),
        Kind("goals", _many(200, steps=stores), _events(lists), 10, "waiting/None"),
        Kind("crowds", _many(200, steps=crowd), lambda number: rounds[number % 25](number), 100, "completed/None"),
        Kind("lists", addressed, _events({"to": "7@7.org"}), 1000, "completed/None"),
        Kind("edits", [_edited(0)], lambda number: _publish(_edited(number + 1)), 10, "command.accepted", "commands"),
    ]


def _workflow(id: str, **more: object) -> Json:
    return {"id": id, "triggers": [{"event": "ping"}], "steps": [{"do": "notify"}], **more}


def _many(count: int, **more: object) -> list[Json]:
    return [_workflow(f"w{n}", **more) for n in range(count)]


def _addresses(id: str, event: str, domain: str) -> Json:
    listed = [f"{n}@{domain}" for n in range(25_000)]
    return _workflow(id, triggers=[{"event": event, "where": {"to": {"in": listed}}}])


def _idle(number: int) -> Json:
    """Of clauses, which take more memory for their share of the limit than lists or steps do."""
    return _workflow(f"idle-{number:03}", triggers=[], conditions={f"a{n}": 1 for n in range(5000)})


def _edited(number: int) -> Json:
    return _workflow("w", steps=[{"do": "notify", "text": f"{number:06}"}], conditions=_clauses())


@cache
def _clauses() -> Json:
    return {"any": [{"n": n} for n in range(40_000)]}


def _memory(definition: Json) -> int:
    return Workflow(LANGUAGE, definition, {}).memory


def _publish(definition: Json) -> Event:
    return workloads.command(WORKSPACE, "workflow.publish", {"definition": definition})


def _events(data: Json) -> Callable[[int], Event]:
    """All on one record, so that each meets what those before it left waiting."""
    envelope = {"workspace": WORKSPACE, "type": "ping", "source": "api:sync", "subject": "deal:1"}
    encoded = orjson.Fragment(orjson.dumps(data))
    return lambda number: Event(WORKSPACE, orjson.dumps({"id": f"e{number}", **envelope, "data": encoded}), None)
