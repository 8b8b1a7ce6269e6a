"""The engine's names and numbers, in an admin's words."""

import re
from typing import Final, NamedTuple

import orjson
from markupsafe import Markup, escape

from flowbrake.console.pages.times import marked
from flowbrake.processors import language
from flowbrake.processors.model.port import Json

REASONS: Final = {name: reason.words for name, reason in language.REASONS.items()}
HEADINGS: Final = {kind: notice.heading for kind, notice in language.NOTICES.items()}

MODES: Final = {
    "single": "a start is skipped while it is running on the record",
    "restart": "a start cancels the execution that is running on the record",
    "once": "it runs once for each record, for ever",
}

ACCEPTED: Final = {
    "workflow.resume": "The workflow is resumed.",
    "workflow.pause": "The workflow is paused. Its starts are held until you resume it.",
    "workflow.start": "The start was accepted. The log shows how it went.",
    "held.release": "The held work is released.",
    "held.discard": "The held work is discarded.",
    "workspace.pause": "The workspace is stopped.",
    "workspace.resume": "The workspace is resumed.",
    "policy.set": "The policy is changed.",
    "breaker.reset": "The breaker is reset.",
    "execution.cancel": "The cancellation was accepted.",
    "record.erase": "It is erased, and its unfinished work is canceled.",
    "execution.restart": "The restart was accepted.",
}


class Answer(NamedTuple):
    accepted: bool
    text: str


def answer(entry: Json) -> Answer:
    data = entry["data"]
    if entry["type"] == "command.accepted" and data.get("command_type") in ("workflow.publish", "workflow.delete"):
        return Answer(True, f"{data.get('detail')}.")
    if entry["type"] == "command.accepted":
        return Answer(True, ACCEPTED.get(data.get("command_type"), "The command was accepted."))
    return Answer(False, f"Nothing was changed: {data.get('detail') or data.get('reason')}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def prose(sentence: str, said_at: int | str | None = None) -> Markup:
    """The engine puts names between backticks, and gives times in UTC. `said_at` is the time of its entry."""
    parts = re.split(r"`([^`]+)`", str(escape(sentence)))
    return Markup("".join(f"<code>{part}</code>" if n % 2 else marked(part, said_at) for n, part in enumerate(parts)))


def setting(given: object) -> str:
    """As a workspace file would have it."""
    if isinstance(given, dict):
        return "{" + ", ".join(f"{key}: {setting(each)}" for key, each in given.items()) + "}"
    return ("on" if given else "off") if isinstance(given, bool) else value(given)


def value(given: object) -> str:
    return given if isinstance(given, str) else orjson.dumps(given).decode()
