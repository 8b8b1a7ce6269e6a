"""Puts a new platform in force for all the workspaces of a partition.

A workspace's terms follow from the platform, so most need nothing done. One that is behind, or whose work must be
brought into line, keeps its old terms, pinned, until it reaches this moment in its inbox. So what it decides doesn't
depend on how far behind it was.
"""

from typing import Final

from flowbrake.processors.commands import catalog
from flowbrake.processors.commands.command import Command, Rejection
from flowbrake.processors.commands.policies import SetPlatform
from flowbrake.processors.definitions.platform import Platform, Terms
from flowbrake.processors.definitions.problems import InvalidDefinition
from flowbrake.processors.executions import outputs
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import EVERY
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import same
from flowbrake.processors.scheduling.residents import Residents
from flowbrake.processors.scheduling.scheduler import reschedule
from flowbrake.processors.tables import keys
from flowbrake.processors.workspaces import inbox
from flowbrake.processors.workspaces.ledger import LEDGERS, Ledger
from flowbrake.processors.workspaces.partition import Partition
from flowbrake.processors.workspaces.workspace import STANDINGS, Workspace

ACTS_ON_IDLE_WORKSPACES: Final = ("shadow", "hold_for")


def obey(partition: Partition, residents: Residents, command: Event, at: int) -> None:
    """The platform's commands are answered in the workspace with no name."""

    def carry_out(office: Workspace, given: SetPlatform, command: Event, at: int) -> str:
        return set_platform(office, residents, given.platform, command.source, command.id)

    catalog.obey(Workspace(partition, ""), command, at, {command.type: Command(SetPlatform, carry_out)})


def set_platform(office: Workspace, residents: Residents, document: Json, by: str, command: str | None) -> str:
    partition = office.partition
    try:
        old, new = partition.platform, Platform(partition.language, document)
    except InvalidDefinition as error:
        raise Rejection("invalid_platform", str(error)) from None
    if same(document, old.document):
        return "the platform is unchanged"
    due = {entry.workspace for entry in partition.agenda.due_by(partition.clock)}
    affected = [
        residents.get(id)
        for id, ledger in _ledgers(partition)
        if _must_act(partition, id, ledger, id in due, old.terms_for(id), new.terms_for(id))
    ]
    partition.save_platform(new)
    for ws in affected:
        ws.save_policy(ws.written_policy, ws.terms)  # which pins them, as they are no longer the platform's
        inbox.push_order(ws, partition.clock, ["terms", new.terms_for(ws.id).written()])
        reschedule(ws)
    for ws in residents.loaded.values():
        ws.follow_platform()
    outputs.change(
        office, "platform.changed", {"platform": document, "command": command, "initiated_by": by}, "platform"
    )
    office.save_ledger()
    return "the platform is replaced"


def _ledgers(partition: Partition) -> list[tuple[str, Ledger]]:
    """Of every tenant. A scope begins with a digit, unless it is a twin's."""
    found = []
    for key in partition.scan_any_rows(LEDGERS.key(""), EVERY):
        length, _, id = key[1:].partition(":")
        if id and length.isdigit():
            stored = LEDGERS.require(partition, key)
            found.append((id, stored if isinstance(stored, Ledger) else Ledger(**stored)))
    partition.spent += len(found)
    return found


def _must_act(partition: Partition, id: str, ledger: Ledger, is_due: bool, old: Terms, new: Terms) -> bool:
    """Told without loading the workspace, which would compile all its workflows."""
    if old.written() == new.written():
        return False
    if is_due or ledger.held or ledger.breaker != "closed":
        return True
    has_a_standing = STANDINGS.get(partition, STANDINGS.key(keys.part(id))) is not None
    return has_a_standing or any(old.defaults.get(name) != new.defaults.get(name) for name in ACTS_ON_IDLE_WORKSPACES)
