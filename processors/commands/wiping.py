"""`workspace.delete`, and the end of a twin: cancels all the work of a workspace, and removes its rows.

Its ledger stays, with nothing but serial numbers in it, so that no id is ever given twice. So do its counts against the
ceilings, and a stop by the operator, or a tenant could be rid of those by beginning again.
"""

from collections.abc import Callable
from typing import Final

from flowbrake.processors.commands import progress, publishing, shadowing, stopping
from flowbrake.processors.commands.command import Command
from flowbrake.processors.definitions.problems import Strict
from flowbrake.processors.executions import execution, lifecycle, outputs
from flowbrake.processors.executions.execution import EXECUTIONS, Execution
from flowbrake.processors.executions.reasons import LEFT_SHADOW, WAS_ERASED
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.names import ERASED
from flowbrake.processors.tables import keys
from flowbrake.processors.tables.minutes import INDEX_LETTER
from flowbrake.processors.tables.packs import PACKS_LETTER, Packs
from flowbrake.processors.tables.table import TABLES
from flowbrake.processors.workspaces import rests
from flowbrake.processors.workspaces.inbox import INBOX
from flowbrake.processors.workspaces.ledger import LEDGERS, Ledger
from flowbrake.processors.workspaces.partition import tally
from flowbrake.processors.workspaces.timers import TIMERS, Timer
from flowbrake.processors.workspaces.workspace import CEILING_COUNTS, STANDINGS, Workspace

ERASED_DETAIL: Final = "what it ran on was erased"
ROWS_IN_A_UNIT: Final = 16  # that are packed anew
END_OF_FACT: Final = Timer[str]("end of fact")
_GO_ON: Final = (INBOX.letter, rests.RESTS.letter)  # the inputs that came after the deletion
_SPARED: Final = (*_GO_ON, LEDGERS.letter, STANDINGS.letter, progress.PROGRESS.letter, CEILING_COUNTS.letter)


def cancel_unnamed(ws: Workspace, ex: Execution) -> None:
    """Its last entry names no record, party or event."""
    lifecycle.activate(ws, ex)
    execution.erase(ws, ex)
    last = Execution(ex.id, ex.workflow, Event(ERASED, ws.id, ERASED, ERASED, ERASED, None, {}, None, None, False), "")
    last.cascade, last.parent, last.depth, last.entries = ex.cascade, ex.parent, ex.depth, ex.entries
    lifecycle.finish(ws, last, WAS_ERASED.verdict(ERASED_DETAIL))


def from_shared_rows(ws: Workspace, within: str, is_gone: Callable[[str], bool]) -> progress.Stage:
    """The packs, and the index of what expires, which also lists the keys of rows that have been deleted.

    Each key that `is_gone` has the text `within`, so a pack without it stays unread.
    """

    def from_pack(pack: str) -> None:
        ws.partition.spent += 1 + ws.packs.strike(pack, within, is_gone) // ROWS_IN_A_UNIT

    def from_chunk(chunk: str) -> None:
        ws.partition.spent += 1
        ws.expiry.minutes.strike(chunk, is_gone)

    packs, chunks = (
        progress.on_each_key(ws, PACKS_LETTER, from_pack),
        progress.on_each_key(ws, INDEX_LETTER, from_chunk),
    )
    # One stage, since stages are stored by number. The packs' keys sort first, so the two can share a place.
    return lambda state: packs(state) and chunks(state)


def close(ws: Workspace) -> int:
    """Ends an erasure. Gives the serial that parts the executions before it, also in shadow, from those after."""
    ws.partition.erasures += 1
    ws.ledger.serial = max(ws.ledger.serial, ws.twin.ledger.serial)
    if ws.has_a_twin:
        ws.twin.ledger.serial = ws.ledger.serial
        ws.twin.save_ledger()
    return ws.ledger.serial


def wipe(ws: Workspace, *, is_erasure: bool) -> None:
    """Raises `Unfinished`."""
    scope = ws.scope

    def cancel(key: str) -> None:
        ex = execution.load(ws, key[1 + len(scope) :])
        assert ex is not None
        ex.children = None
        if is_erasure:
            cancel_unnamed(ws, ex)
        else:
            lifecycle.finish(ws, ex, LEFT_SHADOW.verdict("nothing is in shadow any more"))

    def end_its_fact(key: str) -> None:
        if (timer := TIMERS.require(ws, key)).kind == END_OF_FACT.name:
            outputs.end_facts(ws, timer.about)

    def end_facts_of_deleted(key: str) -> None:
        outputs.end_facts(ws, *publishing.facts_of(keys.split(key[1 + len(scope) :])[0], 0))

    progress.run(
        ws,
        [
            progress.at_once(lambda: _dismiss_twin(ws)),
            progress.on_each_key(ws, EXECUTIONS.key(scope), cancel),
            progress.on_each_key(ws, TIMERS.key(scope), end_its_fact),
            progress.on_each_key(ws, publishing.DELETED.key(scope), end_facts_of_deleted),
            progress.at_once(lambda: _drop_definitions(ws)),
            *[progress.on_each_key(ws, it + scope, ws.delete_row) for it in _wiped_tables()],
            from_shared_rows(ws, scope, lambda key: key.startswith(scope, 1) and key[0] not in _SPARED),
            lambda _: shadowing.has_caught_up(ws),
        ],
    )
    old = ws.ledger
    queues = {letter: ends for letter, ends in old.queues.items() if letter in _GO_ON}
    ws.ledger = Ledger(old.serial, old.notices, old.timers, tickets=old.tickets, queues=queues)
    ws.ledger.queued_since, ws.rescheduled = old.queued_since, True
    ws.save_ledger()


def _wiped_tables() -> list[str]:
    """Each has a stage. Those of the packs have no workspace's rows, and would shift the numbers that format 1 gave."""
    return [letter for letter in sorted(TABLES) if letter not in _SPARED and TABLES[letter] is not Packs]


def _dismiss_twin(ws: Workspace) -> None:
    if ws.standing.pop("twin", None) is not None:
        shadowing.tell_twin(ws, "erase all")
        ws.save_standing()


def _drop_definitions(ws: Workspace) -> None:
    for _, workflow in sorted(ws.workflows.items()):
        outputs.end_facts(ws, *publishing.facts_of(workflow.id, workflow.version))
        ws.remove_workflow(workflow)
    outputs.end_facts(ws, "policy", "breaker")
    if ws.live is None and ws.ledger.breaker != "closed":
        tally(ws.partition.breakers, ws.ledger.breaker, -1)
    if ws.live is not None or not stopping.is_operator(ws.stopped_by):
        outputs.end_facts(ws, "pause")
        ws.stop(None)
    ws.save_policy({}, ws.terms)
    ws.standing.pop("resumed_at", None)
    if ws.live is not None:
        ws.standing.pop("terms", None)
    ws.save_standing()


def _delete(ws: Workspace, given: Strict, command: Event, at: int) -> str:
    if stopping.is_operator(command.source):
        ws.stop(None)
    wipe(ws, is_erasure=True)
    outputs.change(ws, "workspace.deleted", {"serial": close(ws), "initiated_by": command.source}, "deleted")
    if ws.stopped_by is not None:  # a reader of the log has just forgotten all that went before
        stopping.announce(ws, ws.stopped_by)
    return "the workspace is deleted"


DELETE: Final = Command(Strict, _delete, is_for_twin=False)
