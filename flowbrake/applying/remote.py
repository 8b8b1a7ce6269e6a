"""A running installation, as applying sees it: over Kafka or over HTTP."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple, Protocol

import click

from flowbrake.processors.definitions.platform import Ceilings, Terms
from flowbrake.processors.model.port import Json

NO_TERMS: Final = Terms({}, Ceilings({}))


class Unreachable(click.ClickException):
    """The installation can't be asked, refuses to be, or doesn't answer."""

    exit_code = 2


class Version(NamedTuple):
    number: int
    definition: Json


@dataclass
class LiveWorkspace:
    name: str
    policy: Json = field(default_factory=dict)
    workflows: dict[str, Version] = field(default_factory=dict)
    terms: Terms = NO_TERMS


class Order(NamedTuple):
    workspace: str
    type: str
    data: Json


class Sender(NamedTuple):
    """How the log will know who gave a command. Over HTTP the source is the token's, so only the id can say."""

    source: str
    id_prefix: str


class Answer(NamedTuple):
    reason: str | None
    """None if the command was accepted."""
    detail: str
    cancels: int


def read_answer(entry: Json) -> Answer:
    data = entry["data"]
    return Answer(data["reason"], data["detail"], data.get("cancels", 0))


class Remote(Protocol):
    def read(self, names: Collection[str] | None) -> dict[str, LiveWorkspace]:
        """These workspaces, be they empty. With None, all that have a workflow or a policy and may be read."""

    def version(self, workspace: str, workflow: str, number: int | None) -> Version | None:
        """With None, the latest that is kept, even of a deleted workflow."""

    def ask(self, orders: Sequence[Order], sender: Sender) -> list[Answer]:
        """An answer for each. They may be carried out in any order."""

    def platform(self) -> Json: ...

    def set_platform(self, platform: Json, source: str) -> list[Answer]: ...
