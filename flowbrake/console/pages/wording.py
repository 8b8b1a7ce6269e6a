"""The engine's names and numbers, in an admin's words."""

import re
from typing import Final, NamedTuple

import orjson
from markupsafe import Markup, escape

from flowbrake.processors.model.clock import format_time, parse_time
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.port import Json

REASONS: Final = {
    "duplicate": "The same event was delivered again",
    "no_change": "The field was set to the value it had",
    "own_message": "The message was one of our own",
    "auto_reply": "The message was an auto-reply",
    "conditions": "The workflow's conditions didn't hold",
    "self_trigger": "The workflow's own step set it off",
    "cycle": "A loop came back to the same record",
    "depth": "A chain of workflows went too deep",
    "cascade_budget": "One event set off too many starts",
    "debounce": "A later start took its place",
    "throttle": "Its trigger had just fired on this record",
    "cooldown": "It had just run in this conversation",
    "dedup": "It had just run on this record",
    "burst": "Too many starts on one record at once",
    "rate_cap": "An hourly cap was reached",
    "paused": "The workflow was paused",
    "breaker": "The breaker was open",
    "paced": "Bulk or released work waits for its turn",
    "ping_pong": "It looked like two machines answering each other",
    "overflow": "The workspace held all that it may",
    "expired": "It was held for too long",
    "go_to_limit": "It looped too often in an hour",
    "step_budget": "It ran too many steps",
    "discarded": "Held work was discarded",
    "manual": "Someone canceled it",
    "stopped": "It reached a stop step",
    "cancel_on": "An event that cancels it arrived",
    "record_archived": "Its record was archived",
    "unsafe_edit": "The workflow was edited where it stood",
    "bad_time": "A wait's time couldn't be read",
    "no_conversation": "A question had no conversation to go to",
    "jump_target_not_found": "A jump's target was out of reach",
    "too_large": "A step or its state was too large",
}

ACCEPTED: Final = {
    "workflow.resume": "The workflow is resumed.",
    "workflow.pause": "The workflow is paused. Its starts are held until you resume it.",
    "workflow.start": "The start was accepted. The log shows how it went.",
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


def value(given: object) -> str:
    return given if isinstance(given, str) else orjson.dumps(given).decode()
