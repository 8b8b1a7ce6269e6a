"""What waits for its turn in a workspace: inputs, and the orders that must keep their place among them."""

import base64
from typing import Any, Final, TypedDict

from flowbrake.processors.model.port import Json
from flowbrake.processors.workspaces.queues import Queue
from flowbrake.processors.workspaces.workspace import Workspace


class Parked(TypedDict, total=False):
    now: int

    # An input.
    value: str
    attributes: Json | None
    at: int
    is_command: bool
    low: bool
    insight: Json
    """In a twin: what the live workspace made of the event."""

    order: list[Any]
    """Or an order: its name, and its arguments."""


INBOX: Final = Queue[Parked]("I")


def as_it_came(value: bytes, attributes: Json | None, at: int, now: int, is_command: bool, low: bool) -> Parked:
    return {
        "value": base64.b64encode(value).decode(),
        "attributes": attributes,
        "at": at,
        "now": now,
        "is_command": is_command,
        "low": low,
    }


def pass_to(ws: Workspace, parked: Parked) -> None:
    """From outside its own work."""
    if not ws.ledger.queues:  # or its place in the agenda would depend on how long it has been in memory
        ws.now = parked["now"]
    INBOX.push(ws, parked, parked.get("at", parked["now"]))


def push_order(ws: Workspace, now: int, order: list[Any]) -> None:
    pass_to(ws, {"order": order, "now": now})


def next_moment(ws: Workspace) -> int | None:
    """When the first of what waits came."""
    key = INBOX.head_key(ws)
    return None if key is None else INBOX.require(ws, key)["now"]
