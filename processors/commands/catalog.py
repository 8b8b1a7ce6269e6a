"""Carries out a command once, and answers it in the log."""

from typing import Final, TypedDict

from flowbrake.processors.commands import held_work, policies, publishing, running, stopping
from flowbrake.processors.commands.command import Command, Rejection
from flowbrake.processors.definitions.problems import InvalidDefinition, unknown, validate
from flowbrake.processors.executions import outputs
from flowbrake.processors.model.events import SET_PLATFORM, Event
from flowbrake.processors.model.limits import COMMAND_MEMORY
from flowbrake.processors.tables import keys
from flowbrake.processors.tables.table import ExpiringTable
from flowbrake.processors.workspaces.workspace import Workspace

COMMANDS: Final[dict[str, Command]] = {
    "workflow.publish": publishing.PUBLISH,
    "workflow.delete": publishing.DELETE,
    "workflow.pause": held_work.PAUSE,
    "workflow.resume": held_work.RESUME,
    "workflow.start": running.START,
    "execution.cancel": running.CANCEL,
    "execution.restart": running.RESTART,
    "breaker.reset": held_work.RESET,
    "held.release": held_work.RELEASE,
    "held.discard": held_work.DISCARD,
    "policy.set": policies.SET_POLICY,
    "workspace.pause": stopping.PAUSE,
    "workspace.resume": stopping.RESUME,
}
COMMAND_TYPES: Final = frozenset([*COMMANDS, SET_PLATFORM])


class Seen(TypedDict, total=False):
    answer: str


SEEN: Final = ExpiringTable[Seen]("m")  # by source and id


def obey(ws: Workspace, command: Event, at: int, known: dict[str, Command] = COMMANDS) -> None:
    key = SEEN.key(ws.scope, keys.part(command.source) + command.id)
    if (seen := SEEN.live(ws, key, at)) is not None:
        outputs.answer(ws, command, "duplicate", f"this command came before, and was {seen['answer']} then")
    else:
        try:
            reason, detail = None, _carry_out(ws, command, at, known)
        except Rejection as rejection:
            reason, detail = rejection.reason, rejection.detail
        outputs.answer(ws, command, reason, detail)
        seen = SEEN.edit(ws, key)
        seen["answer"] = "accepted" if reason is None else f"rejected as {reason}"
        SEEN.keep(ws, key, seen, max(at, ws.now) + COMMAND_MEMORY)
    ws.save_ledger()


def _carry_out(ws: Workspace, command: Event, at: int, known: dict[str, Command]) -> str:
    if command.type == SET_PLATFORM and ws.id:
        raise Rejection("unknown_command", f"`{SET_PLATFORM}` is the operator's, and no command of a workspace")
    if command.type not in known:
        raise Rejection("unknown_command", unknown("command", command.type, known))
    arguments, carry_out = known[command.type]
    try:
        given = validate(arguments, command.data)
    except InvalidDefinition as error:
        raise Rejection("bad_arguments", str(error)) from None
    return carry_out(ws, given, command, at)
