"""The engine's names and numbers, in an admin's words."""

import re
from typing import Final, NamedTuple

import orjson
from markupsafe import Markup, escape

from flowbrake.processors import language
from flowbrake.processors.model.clock import format_time, parse_time
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.port import Json

REASONS: Final = {name: reason.words for name, reason in language.REASONS.items()}
HEADINGS: Final = {kind: notice.heading for kind, notice in language.NOTICES.items()}

MODES: Final = {
    "single": "a start is skipped while it is running on the record",
    "restart": "a start cancels the execution that is running on the record",
    "once": "it runs once for each record, for ever",
}

ACCEPTED: Final = {
    "workflow.publish": "The running waits are worked out again.",
    "workflow.resume": "The workflow is resumed.",
    "workflow.pause": "The workflow is paused. Its starts are held until you resume it.",
    "workflow.start": "The start was accepted. The log shows how it went.",
    "held.release": "The held work is released.",
    "held.discard": "The held work is discarded.",
    "policy.set": "The policy is changed.",
    "breaker.reset": "The breaker is reset.",
    "execution.cancel": "The cancellation was accepted.",
    "execution.restart": "The restart was accepted.",
}


class Answer(NamedTuple):
    accepted: bool
    text: str


def answer(entry: Json) -> Answer:
    data = entry["data"]
    if entry["type"] == "command.accepted":
        return Answer(True, ACCEPTED.get(data.get("command_type"), "The command was accepted."))
    return Answer(False, f"Nothing was changed: {data.get('detail') or data.get('reason')}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def moment(time: int | str, now: int) -> str:
    """UTC, as the engine's own sentences are. Today's date is left out."""
    at = time if isinstance(time, int) else parse_time(time)
    text = format_time(at)
    return text[11:19] if at // DAY == now // DAY else f"{text[:10]} {text[11:19]}"


def prose(sentence: str) -> Markup:
    """The engine puts names between backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(sentence))))


def setting(given: object) -> str:
    """As a workspace file would have it."""
    if isinstance(given, dict):
        return "{" + ", ".join(f"{key}: {setting(each)}" for key, each in given.items()) + "}"
    return ("on" if given else "off") if isinstance(given, bool) else value(given)


def value(given: object) -> str:
    return given if isinstance(given, str) else orjson.dumps(given).decode()
