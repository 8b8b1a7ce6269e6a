"""Carries out a command once, and answers it in the log."""

from contextlib import suppress
from typing import Final, TypedDict

from flowbrake.processors.commands import erasing, held_work, policies, publishing, running, shadowing, stopping, wiping
from flowbrake.processors.commands.command import Answer, Command, Rejection
from flowbrake.processors.commands.progress import Unfinished
from flowbrake.processors.definitions.problems import InvalidDefinition, unknown, validate
from flowbrake.processors.executions import outputs
from flowbrake.processors.model.events import SET_PLATFORM, Event
from flowbrake.processors.model.limits import COMMAND_MEMORY
from flowbrake.processors.tables import keys, naming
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
    "record.erase": erasing.ERASE,
    "workspace.delete": wiping.DELETE,
}
COMMAND_TYPES: Final = frozenset([*COMMANDS, SET_PLATFORM])


class Seen(TypedDict, total=False):
    answer: str


SEEN: Final = ExpiringTable[Seen]("m", names=naming.source_and_id)


def obey(ws: Workspace, command: Event, at: int, known: dict[str, Command] = COMMANDS) -> bool:
    """False if it needs another slice, and must be given again."""
    if ws.live is not None:
        with suppress(Rejection):  # the live workspace has answered it
            _carry_out(ws, command, at, known)
        ws.save_ledger()
        return True
    key = SEEN.key(ws.scope, keys.part(command.source) + command.id)
    if (seen := SEEN.live(ws, key, at)) is not None:
        outputs.answer(ws, command, "duplicate", f"this command came before, and was {seen['answer']} then")
    else:
        try:
            reason, (detail, cancels, bulk) = None, _carry_out(ws, command, at, known)
        except Unfinished:
            return False
        except Rejection as rejection:
            reason, detail, cancels, bulk = rejection.reason, rejection.detail, rejection.cancels, None
            if reason in ("execution_not_found", "state_changed") and shadowing.is_meant_for_twin(ws, command.data):
                reason, detail = None, "the execution is in shadow, where the command is carried out"
        outputs.answer(ws, command, reason, detail, cancels, bulk)
        seen = SEEN.edit(ws, key)
        seen["answer"] = "accepted" if reason is None else f"rejected as {reason}"
        SEEN.keep(ws, key, seen, max(at, ws.now) + COMMAND_MEMORY)
        if reason is None:
            shadowing.follow(ws)
            ws.for_twin = {} if ws.has_a_twin and known[command.type].is_for_twin else None
    ws.save_ledger()
    return True


def _carry_out(ws: Workspace, command: Event, at: int, known: dict[str, Command]) -> Answer:
    if command.type == SET_PLATFORM and ws.id:
        raise Rejection("unknown_command", f"`{SET_PLATFORM}` is the operator's, and no command of a workspace")
    if command.type not in known:
        raise Rejection("unknown_command", unknown("command", command.type, known))
    try:
        given = validate(known[command.type].arguments, command.data)
    except InvalidDefinition as error:
        raise Rejection("bad_arguments", str(error)) from None
    answer = known[command.type].carry_out(ws, given, command, at)
    return Answer(answer) if isinstance(answer, str) else answer
