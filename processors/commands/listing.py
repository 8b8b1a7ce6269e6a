"""The argument `executions`, and the refusal of a command that was meant for a state which has passed."""

from typing import Annotated

from pydantic import Field

from flowbrake.processors.commands.command import Rejection
from flowbrake.processors.definitions.problems import Id
from flowbrake.processors.pipeline import listed
from flowbrake.processors.workspaces.workspace import Workspace

Listed = Annotated[list[Id], Field(max_length=listed.MAX_LISTED)]


def require_any(ws: Workspace, names: list[str]) -> None:
    if not any(listed.load(ws, name) for name in names):
        raise Rejection("state_changed", "each of the listed executions has ended or moved on")


def require_state(ws: Workspace, what: str, state: str, expected: str | None) -> None:
    """A twin follows the live workspace, whatever its own state."""
    if expected not in (None, state) and ws.live is None:
        raise Rejection("state_changed", f"{what} is no longer {expected}")
