"""Reads an input in any of its three forms into an `Event`, or says why it is unusable."""

import base64
import codecs
import json
from typing import Any, Final

import orjson
from mypy_extensions import mypyc_attr

from flowbrake.processors.model.clock import parse_time
from flowbrake.processors.model.limits import KIB, MAX_CAUSE_LENGTH, MAX_DEPTH, MAX_ID_LENGTH, MAX_INPUT_BYTES
from flowbrake.processors.model.port import Headers, Json
from flowbrake.processors.model.values import nests_deeper, quote

ID_ATTRIBUTES: Final = ("id", "workspace", "subject", "conversation", "party")
ATTRIBUTES: Final = (*ID_ATTRIBUTES, "specversion", "type", "source", "time", "priority", "cause")
HEADER_NAMES: Final = {f"ce_{name}": name for name in ATTRIBUTES}
AUTOMATION: Final = "automation:"
STEP_RESULT: Final = "step.result"
SET_PLATFORM: Final = "platform.set"  # the one command that is for no workspace
NO_DATA: Final[Json] = {}
_loads: Final = orjson.loads


class BadInput(Exception):
    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail


BY_OPERATOR: Final = BadInput("by_operator", "an operator named it with --dead-letter, so it had no effect")


@mypyc_attr(acyclic=True, free_list_len=1)
class Event:
    """An input's attributes. Never changed once made, since executions share it."""

    __slots__ = ("conversation", "data", "id", "low", "party", "source", "subject", "time", "type", "workspace")

    def __init__(
        self,
        id: str,
        workspace: str,
        type: str,
        source: str,
        subject: str,
        time: Any,
        data: Json,
        conversation: str | None,
        party: str | None,
        low: bool,
    ) -> None:
        self.id = id
        self.workspace = workspace
        self.type = type
        self.source = source
        self.subject = subject
        self.time = time
        self.data = data
        self.conversation = conversation
        self.party = party
        self.low = low

    def to_row(self) -> list[Any]:
        """The arguments that make it again."""
        head = [self.id, self.workspace, self.type, self.source, self.subject]
        return [*head, self.time, self.data, self.conversation, self.party, self.low]

    def tagged(self, source: str) -> "Event":
        event = Event(*self.to_row())
        event.source = source
        return event

    def is_by_user(self) -> bool:
        return self.source == "user" or self.source.startswith("user:")

    def is_by_contact(self) -> bool:
        return self.source == "contact" or self.source.startswith("contact:")

    def is_customers_message(self) -> bool:
        return self.type == "message.received" or (self.is_by_contact() and "text" in self.data)

    def is_own_message(self) -> bool:
        return self.type == "message.received" and (
            self.source in ("system", "ai") or self.source.startswith((AUTOMATION, "system:", "ai:"))
        )

    def is_auto_reply(self) -> bool:
        return self.data.get("auto_reply") is True


def binary_attributes(headers: Headers) -> Json | None:
    """The attributes of an event in binary form, whose value is then its `data`. None for the other forms."""
    found = {HEADER_NAMES[name]: value for name, value in headers if name in HEADER_NAMES and value is not None}
    structured = any(
        name == "content-type" and value is not None and value.startswith(b"application/cloudevents")
        for name, value in headers
    )
    if structured or found.keys().isdisjoint(("specversion", "id", "type")):
        return None
    if len(found.get("cause", b"")) > MAX_CAUSE_LENGTH:
        del found["cause"]
    try:
        return {name: value[: 2 * MAX_CAUSE_LENGTH].decode() for name, value in found.items()}
    except UnicodeDecodeError:
        raise BadInput("bad_attribute", "a `ce_` header is not UTF-8 text") from None


def read_document(value: bytes, attributes: Json | None = None, parsed: Any = None) -> Json:
    """The input as one JSON object, within the limits."""
    size = len(value)
    if size > MAX_INPUT_BYTES:
        raise BadInput("too_large", f"the input has {size:,} bytes, and the limit is {MAX_INPUT_BYTES // KIB} KiB")
    if attributes is not None:
        document = {**attributes, "data": _parse(value) if value.strip() else None}
    else:
        found: object = _parse(value) if parsed is None else parsed
        if not isinstance(found, dict):
            raise BadInput("not_an_object", f"an event is a JSON object, not {quote(found)}")
        document = found
        if document.get("data_base64") is not None:
            document = {**document, "data": _parse(_decode_base64(document["data_base64"]))}
    if nests_deeper(document, MAX_DEPTH):
        raise BadInput("too_deep", f"the input is nested more than {MAX_DEPTH} levels deep")
    return document


def _parse(value: bytes) -> Any:
    try:
        return _loads(value)
    except orjson.JSONDecodeError as error:
        if value.startswith(codecs.BOM_UTF8) and not value.startswith(codecs.BOM_UTF8, 3):
            return _parse(value[3:])
        if "depth" in error.msg:
            raise BadInput("too_deep", f"the input is nested more than {MAX_DEPTH} levels deep") from None
        raise BadInput("bad_json", f"the input is not JSON: {error}") from None


def _decode_base64(text: Any) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except (TypeError, ValueError):
        raise BadInput("bad_attribute", "`data_base64` is not base64") from None


def read_event(document: Json, value: bytes = b"", *, is_command: bool = False) -> Event:
    """Checks each attribute. `value`, the bytes that `document` came from, keeps the digits of a very long id."""
    id, workspace, type = document.get("id"), document.get("workspace"), document.get("type")
    source, subject = document.get("source"), document.get("subject")
    # The usual case is tested in line: this runs for every input, also those that match nothing.
    if not (isinstance(id, str) and 0 < len(id) <= MAX_ID_LENGTH):
        id = _required(document, "id", value)
    if not (isinstance(workspace, str) and 0 < len(workspace) <= MAX_ID_LENGTH):
        is_platforms = is_command and type == SET_PLATFORM and workspace in (None, "")
        workspace = "" if is_platforms else _required(document, "workspace", value)
    if not (isinstance(type, str) and 0 < len(type) <= MAX_ID_LENGTH):
        type = _required(document, "type", value)
    if not (isinstance(source, str) and 0 < len(source) <= MAX_ID_LENGTH + len(AUTOMATION)):
        source = _required(document, "source", value)
    conversation = _optional(document, "conversation", value) if "conversation" in document else None
    party = _optional(document, "party", value) if "party" in document else None
    if not (isinstance(subject, str) and 0 < len(subject) <= MAX_ID_LENGTH):
        subject = _optional(document, "subject", value) or conversation or _step_reported(document)
        if not subject and not is_command:
            raise BadInput("missing_attribute", "`subject` is missing, and there is no `conversation` to stand in")

    data, time = document.get("data"), document.get("time")
    priority, version = document.get("priority"), document.get("specversion")
    if data is None:
        data = NO_DATA
    elif not isinstance(data, dict):
        raise BadInput("bad_attribute", f"`data` must be a JSON object, not {quote(data)}")
    if priority is not None and priority != "regular" and priority != "low":
        raise BadInput("bad_attribute", f"`priority` is `regular` or `low`, not {quote(priority)}")
    if version is not None and not (version == "1.0" if isinstance(version, str) else version == 1.0):
        raise BadInput("bad_attribute", f'`specversion` must be "1.0", not {quote(version)}')
    if time is not None:
        try:
            parse_time(time)
        except ValueError as error:
            raise BadInput("bad_time", f"`time`: {error}") from None
    return Event(id, workspace, type, source, subject, time, data, conversation, party, priority == "low")


def _step_reported(document: Json) -> str:
    """A result needs no record, since it names its step."""
    data = document.get("data")
    step = data.get("step") if document["type"] == STEP_RESULT and isinstance(data, dict) else None
    return step if isinstance(step, str) and len(step) <= MAX_ID_LENGTH else ""


def _required(document: Json, name: str, value: bytes) -> str:
    text = _optional(document, name, value)
    if text is None:
        raise BadInput("missing_attribute", f"`{name}` is missing")
    return text


def _optional(document: Json, name: str, value: bytes) -> str | None:
    given = document.get(name)
    if given is None or given == "":
        return None
    if name in ID_ATTRIBUTES:
        if isinstance(given, float) and abs(given) >= 2**63 and value:  # orjson rounds such a number
            given = json.loads(value)[name]
        given = whole_number_as_text(given)
    if not isinstance(given, str):
        raise BadInput("bad_attribute", f"`{name}` must be text, not {quote(given)}")
    if len(given) > MAX_ID_LENGTH:
        raise BadInput("too_long", f"`{name}` is longer than {MAX_ID_LENGTH} characters")
    return given


def whole_number_as_text(value: Any) -> Any:
    """A whole number is accepted wherever an id is. Anything else is returned as it came."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return str(value) if isinstance(value, int) and not isinstance(value, bool) else value
