"""What happens outside the engine. Times are milliseconds after `START`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

from flowbrake.processors.model.port import Json

START = 1_767_571_200_000  # 2026-01-05T00:00:00Z
EMAIL: Json = {"do": "send_email", "template": "update", "about": "{{ ref }}"}
REPLY: Json = {"do": "ai_reply", "prompt": "Help them"}
WEBHOOK: Json = {"do": "webhook", "url": "https://example.com/sync"}
NOTIFY: Json = {"do": "notify", "text": "Have a look"}


class Arrival(NamedTuple):
    """Those of `then` are timed from this one's arrival, and those of `once_answered` from our answer to it."""

    at: float
    event: Json
    then: "Arrival | None" = None
    once_answered: "Arrival | None" = None


@dataclass(frozen=True)
class World:
    name: str
    workflows: list[Json]
    arrivals: list[Arrival]
    react: Callable[[Json], Iterable[Arrival]] | None = None
    """What a step sets off, timed from that step. Each step that sets anything off is a lap."""
    most_laps: float = math.inf
    """A runaway that gets so far has got through."""
    policy: Json = field(default_factory=dict)


def rule(id: str, on: str, *steps: Json, **where: Any) -> Json:
    return {"id": id, "triggers": [{"event": on, "where": where}], "steps": list(steps)}


def event(type: str, subject: str, source: str = "api:crm", party: str | None = None, **data: Any) -> Json:
    return {"type": type, "subject": subject, "source": source, "data": data} | ({"party": party} if party else {})


def message(party: str, text: str, chat: str | None = None) -> Json:
    chat = chat or f"chat:{party}"
    return event("message.received", chat, "contact", party, text=text, ref=text) | {"conversation": chat}


def words(chance: Random) -> str:
    """Never the same twice, and with no digits for a guard to strip."""
    return " ".join("".join(chance.choices("abcdefghijklmnop", k=5)) for _ in range(3))


def about(chance: Random, length: float, spread: float) -> float:
    """`spread` is the standard deviation of the logarithm."""
    return length * chance.lognormvariate(0, spread)


def talk(turns: list[tuple[float, Json, bool]]) -> Arrival:
    """Each turn is its distance from the one before, its event, and whether it waits for our answer to that one."""
    later, later_waits = None, False
    for gap, said, waits in reversed(turns):
        later = Arrival(gap, said, None, later) if later_waits else Arrival(gap, said, later)
        later_waits = waits
    assert later is not None
    return later
