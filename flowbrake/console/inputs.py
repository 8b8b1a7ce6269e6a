"""From a request's body to inputs that the engine will take. What it would make a dead letter is refused here."""

import re
import uuid
from collections.abc import Iterable
from typing import Any, Final, Literal, NamedTuple
from urllib.parse import unquote_to_bytes

import orjson

from flowbrake.console.access import PLATFORM_SET, Principal
from flowbrake.console.errors import Refused
from flowbrake.processors.definitions.platform import Platform
from flowbrake.processors.definitions.problems import InvalidDefinition
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.events import BadInput, binary_attributes, read_document, read_event
from flowbrake.processors.model.limits import MAX_DEPTH, MAX_ID_LENGTH
from flowbrake.processors.model.port import Json

MAX_EVENTS: Final = 10_000
FILE_SOURCE: Final = "system:serve"


class Input(NamedTuple):
    lane: Literal["commands", "regular", "low"]
    value: bytes


def read_json(body: bytes) -> Any:
    try:
        return orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise Refused(400, f"The body is not JSON: {error}.", "body") from error


def read_events(headers: Iterable[tuple[bytes, bytes]], body: bytes) -> Any:
    """One event or a list. In the binary mode of CloudEvents, the headers are the event and the body is its `data`."""
    as_on_kafka = [
        (f"ce_{name[3:].decode()}", _header_text(value)) if name.startswith(b"ce-") else ("content-type", value.lower())
        for name, value in headers
        if name.startswith(b"ce-") or name == b"content-type"
    ]
    try:
        attributes = binary_attributes(as_on_kafka)
    except BadInput:
        raise Refused(422, "A `ce-` header is not UTF-8 text, once its percent-encoding is undone.") from None
    if attributes is None:
        return read_json(body)
    return {**attributes, "data": read_json(body) if body.strip() else None}


def _header_text(value: bytes) -> bytes:
    """The HTTP binding has a reader undo quoting, then percent-encoding."""
    if quoted := re.fullmatch(rb'"(.*)"', value):
        value = re.sub(rb"\\(.)", rb"\1", quoted[1])
    return unquote_to_bytes(value)


def read_id(given: object, field: str) -> str:
    if isinstance(given, bool) or not isinstance(given, str | int) or not 0 < len(str(given)) <= MAX_ID_LENGTH:
        raise Refused(422, f"`{field}` must be text of 1 to {MAX_ID_LENGTH} characters, or a whole number.", field)
    return str(given)


def command_input(command: Json) -> Input:
    return Input("commands", _checked(command, is_command=True))


def check_platform(document: Any) -> Json:
    if not isinstance(document, dict):
        raise Refused(422, "The platform must be a JSON object, with `defaults`, `ceilings` or `workspaces`.", "body")
    try:
        Platform(LANGUAGE, document)
    except InvalidDefinition as invalid:
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in invalid.problems[0].path)
        raise Refused(422, f"The platform is not valid: {invalid}.", place.removeprefix(".") or "body") from None
    return document


def platform_command(platform: Json, source: str) -> Json:
    return {"id": str(uuid.uuid4()), "type": PLATFORM_SET, "source": source, "data": {"platform": platform}}


def publishing_commands(workspace_file: Json, retime: bool) -> list[Json]:
    """The policy goes first, so that no workflow runs without it."""
    also = {"retime": True} if retime else {}
    orders = [("workflow.publish", {"definition": each, **also}) for each in workspace_file.get("workflows") or ()]
    if workspace_file.get("policy") is not None:
        orders.insert(0, ("policy.set", {"policy": workspace_file["policy"]}))
    envelope = {"workspace": workspace_file["workspace"], "source": FILE_SOURCE}
    return [{"id": str(uuid.uuid4()), **envelope, "type": kind, "data": arguments} for kind, arguments in orders]


def event_inputs(principal: Principal, posted: Any) -> dict[str, list[Input]]:
    """One event or a list of them, by workspace; all are checked before any is sent."""
    if not isinstance(posted, list):
        workspace, only = _event_input(principal, posted)
        return {workspace: [only]}
    if len(posted) > MAX_EVENTS:
        raise Refused(413, f"A list may hold {MAX_EVENTS:,} events, and this one has {len(posted):,}.", "body")
    inputs: dict[str, list[Input]] = {}
    for index, event in enumerate(posted):
        try:
            workspace, checked = _event_input(principal, event)
        except Refused as refusal:
            field = f"[{index}].{refusal.field}" if refusal.field else f"[{index}]"
            raise Refused(refusal.status, f"Event [{index}]: {refusal.detail} No event was taken.", field) from None
        inputs.setdefault(workspace, []).append(checked)
    return inputs


def _event_input(principal: Principal, event: Any) -> tuple[str, Input]:
    if not isinstance(event, dict):
        raise Refused(422, "An event must be a JSON object.")
    workspace = event["workspace"] = principal.within(event.get("workspace")).workspace
    # The lane alone makes an input a command, so no `type` can turn an event into one.
    return workspace, Input("low" if event.get("priority") == "low" else "regular", _checked(event))


def _checked(document: Json, *, is_command: bool = False) -> bytes:
    try:
        value = orjson.dumps(document)
    except orjson.JSONEncodeError:  # of what was just parsed, it refuses only deep nesting
        raise Refused(422, f"The input is nested more than {MAX_DEPTH} levels deep.", "data") from None
    try:
        read_event(read_document(value, parsed=document), value, is_command=is_command)
    except BadInput as bad:
        named = re.match(r"`(\w+)`", bad.detail)
        status = 413 if bad.reason == "too_large" else 422
        raise Refused(status, f"{bad.detail[0].upper()}{bad.detail[1:]}.", named[1] if named else "data") from None
    return value
