"""The console's two ways to an engine: one in this process, or workers behind Kafka."""

from collections.abc import Collection, Sequence
from typing import Protocol

from flowbrake.console.errors import CannotServe
from flowbrake.console.history import History
from flowbrake.console.inputs import Input
from flowbrake.processors.model.port import Json


class Link(Protocol):
    """While it is open, a link also folds the engine's outputs into the history."""

    async def send(self, workspace: str, inputs: Sequence[Input]) -> None:
        """Returns once the inputs are durable, or raises `Refused`."""

    async def send_platform(self, platform: Json, source: str) -> list[str]:
        """As `send`, of one `platform.set` for each partition. Returns their ids."""

    async def install_platform(self, platform: Json) -> None:
        """Returns once a checked platform file is durable, ahead of any input sent later."""

    def why_unready(self) -> str | None:
        """A sentence, if inputs can't be taken or outputs can't be read just now. It names no workspace."""

    async def publish(self, workspace_file: Json, retime: bool) -> None:
        """Returns once a checked workspace file is durable, ahead of any input sent later."""


def require_own_history(history: History, sources: Collection[str]) -> None:
    """Two installations in one history would show, and hand to a host, each other's work."""
    if not all(source in sources for source in history.positions()):
        raise CannotServe(
            "This data folder holds another installation's history: "
            "give the --broker and --prefix that it was used with, or none if it had none, or use another --data."
        )
