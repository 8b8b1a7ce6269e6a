"""From a request's body to inputs that the engine will take. What it would make a dead letter is refused here."""

import re
from typing import Any, Final, NamedTuple

import orjson

from flowbrake.console.access import Principal
from flowbrake.console.errors import Refused
from processors.events import BadInput, check_event
from processors.limits import MAX_DEPTH, MAX_ID_LENGTH, MAX_INPUT_BYTES
from processors.port import Json, Lane

MAX_EVENTS: Final = 10_000


class Input(NamedTuple):
    lane: Lane
    value: bytes


def read_json(body: bytes) -> Any:
    try:
        return orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise Refused(400, f"The body is not JSON: {error}.", "body") from error


def read_id(given: object, field: str) -> str:
    if isinstance(given, bool) or not isinstance(given, str | int) or not 0 < len(str(given)) <= MAX_ID_LENGTH:
        raise Refused(422, f"`{field}` must be text of 1 to {MAX_ID_LENGTH} characters, or a whole number.", field)
    return str(given)


def command_input(command: Json) -> Input:
    return Input("commands", _encode(command, "command"))


def event_inputs(principal: Principal, posted: Any) -> list[Input]:
    """One event or a list of them; all are checked before any is sent."""
    if not isinstance(posted, list):
        return [_event_input(principal, posted)]
    if len(posted) > MAX_EVENTS:
        raise Refused(413, f"A list may hold {MAX_EVENTS:,} events, and this one has {len(posted):,}.", "body")
    inputs = []
    for index, event in enumerate(posted):
        try:
            inputs.append(_event_input(principal, event))
        except Refused as refusal:
            field = f"[{index}].{refusal.field}" if refusal.field else f"[{index}]"
            raise Refused(refusal.status, f"Event [{index}]: {refusal.detail} No event was taken.", field) from None
    return inputs


def _event_input(principal: Principal, event: Any) -> Input:
    if not isinstance(event, dict):
        raise Refused(422, "An event must be a JSON object.")
    principal.require_workspace(event.get("workspace"))
    event["workspace"] = principal.workspace
    value = _encode(event, "event")
    try:
        check_event(event)
    except BadInput as bad:
        named = re.search(r"`([^`]+)`", bad.detail)
        raise Refused(422, bad.detail.rstrip(".") + ".", named[1] if named else None) from None
    # The lane alone makes an input a command, so no `type` can turn an event into one.
    return Input("low" if event.get("priority") == "low" else "regular", value)


def _encode(document: Json, noun: str) -> bytes:
    try:
        value = orjson.dumps(document)
    except orjson.JSONEncodeError as error:
        raise Refused(
            422, f"The {noun}'s `data` must be JSON of at most {MAX_DEPTH} levels: {error}.", "data"
        ) from None
    if len(value) > MAX_INPUT_BYTES:
        raise Refused(413, f"The {noun} is {len(value):,} bytes, and the limit is {MAX_INPUT_BYTES:,}.")
    return value
