"""`record.erase`: cancels the work of one record or party, and removes every row and value that names it."""

from functools import partial
from typing import Any, Final, Self, cast

from pydantic import model_validator

from flowbrake.processors.commands import progress, shadowing, wiping
from flowbrake.processors.commands.command import Command, Rejection
from flowbrake.processors.definitions.problems import Id, Strict
from flowbrake.processors.executions import execution, outputs
from flowbrake.processors.executions.execution import EXECUTIONS
from flowbrake.processors.executions.reasons import HELD_QUEUES, WAS_ERASED
from flowbrake.processors.guards.tug_of_war import FIGHTS
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.names import ERASED, Name, digest_of
from flowbrake.processors.pipeline import bulk, marks
from flowbrake.processors.tables.table import NAMINGS
from flowbrake.processors.workspaces import timers
from flowbrake.processors.workspaces.jobs import BACKGROUND
from flowbrake.processors.workspaces.surroundings import REMEMBERED
from flowbrake.processors.workspaces.timers import TIMERS
from flowbrake.processors.workspaces.workspace import Workspace

DIGEST_MEMORY: Final = 35 * DAY  # longer than any topic keeps the name, so that a rebuilt console learns to drop it


class Erase(Strict):
    subject: Id | None = None
    party: Id | None = None

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.subject is None) == (self.party is None):
            raise ValueError("give either `subject` or `party`, in `data`")
        return self


def erase(ws: Workspace, name: Name) -> int:
    """Raises `Unfinished`, or gives the number of executions that it canceled."""
    scope, is_named = ws.scope, partial(_is_named, ws, name)

    def in_twin() -> None:
        if ws.has_a_twin:
            shadowing.tell_twin(ws, "erase", name.by, name.text)

    def delete_if_named(key: str) -> None:
        if is_named(key):
            ws.delete_row(key)

    def in_executions(state: progress.Staged) -> bool:
        def visit(key: str) -> None:
            state["found"] = state.get("found", 0) + _in_execution(ws, name, key)

        return progress.on_each_key(ws, EXECUTIONS.key(scope), visit)(state)

    def in_timer(key: str) -> None:
        timer = TIMERS.require(ws, key)
        if isinstance(timer.about, str) and is_named(timer.about):
            TIMERS.delete(ws, key)
        elif timer.kind == marks.HAS_HELD.name and name.may_occur_in(timer.about):
            _in_count(ws, name, key, timer.about)

    return progress.run(
        ws,
        [
            progress.at_once(in_twin),
            in_executions,
            progress.on_each_key(ws, TIMERS.key(scope), in_timer),
            progress.on_each_key(ws, bulk.SUBJECTS.key(scope), partial(_in_bulk_start, ws, name)),
            progress.on_each_key(ws, BACKGROUND.key(scope), partial(_in_job, ws, name)),
            *[progress.on_each_key(ws, letter + scope, delete_if_named) for letter in sorted(NAMINGS)],
            progress.on_each_key(ws, REMEMBERED.key(scope), partial(_in_record, ws, name)),
            progress.on_each_key(ws, FIGHTS.key(scope), partial(_in_fight, ws, name)),
            wiping.from_shared_rows(ws, name.text, is_named),
            lambda _: shadowing.has_caught_up(ws),
        ],
    )


def _is_named(ws: Workspace, name: Name, key: str) -> bool:
    naming = NAMINGS.get(key[:1])
    return naming is not None and key.startswith(ws.scope, 1) and naming(name, key[1 + len(ws.scope) :])


def _redacted(name: Name, event: Event) -> Event:
    row = event.to_row()
    kept = Event(*name.redact(row))
    kept.workspace, kept.type = event.workspace, event.type
    return kept


def _in_execution(ws: Workspace, name: Name, key: str) -> bool:
    """True if it is canceled."""
    ws.partition.spent += 1
    if not name.may_occur_in(list(EXECUTIONS.require(ws, key))):
        return False
    ex = execution.load(ws, key[len(EXECUTIONS.key(ws.scope)) :])
    assert ex is not None
    if name.is_behind(ex.event) or _is_named(ws, name, ex.pair):
        wiping.cancel_unnamed(ws, ex)
        return True
    ex.event, ex.answers, ex.attempt = _redacted(name, ex.event), name.redact(ex.answers), name.redact(ex.attempt)
    execution.save(ws, ex)
    return False


def _in_count(ws: Workspace, name: Name, key: str, count: marks.Count) -> None:
    event = Event(*count["event"])
    if name.is_behind(event):
        marks.remove(ws, event.subject, REMEMBERED.require(ws, REMEMBERED.key(ws.scope, event.subject)), count["mark"])
    else:
        TIMERS.put(ws, key, timers.TimerRow(marks.HAS_HELD.name, {**count, "event": _redacted(name, event).to_row()}))


def _in_bulk_start(ws: Workspace, name: Name, key: str) -> None:
    """Its records keep their places, since each has its serial by that."""
    row = bulk.SUBJECTS.require(ws, key)
    ws.partition.spent += len(row.subjects) // progress.KEYS_IN_A_PAGE
    if name.may_occur_in(list(row)):
        subjects = [ERASED if name.is_in("subject", subject) else subject for subject in row.subjects]
        bulk.SUBJECTS.put(ws, key, bulk.Subjects(_redacted(name, Event(*row.event)).to_row(), subjects))
        bulk.cancel_pending(ws, None, ERASED, WAS_ERASED, wiping.ERASED_DETAIL)


def _in_job(ws: Workspace, name: Name, key: str) -> None:
    job = cast("dict[str, Any]", BACKGROUND.require(ws, key))
    if not name.may_occur_in(job):
        return
    if "queues" in job:  # a pair's queue is named after it, and is empty by now if that is the name
        job["queues"] = [queue for queue in job["queues"] if HELD_QUEUES.scan(ws, queue, 1)]
    for role, id in job.get("only", {}).items():
        if isinstance(id, str) and name.is_in(role.removeprefix("event_"), id):
            job["only"][role] = ERASED
    if "verdict" in job:
        job["verdict"]["detail"] = name.redact(job["verdict"]["detail"]) if job["queues"] else ERASED
    BACKGROUND.put(ws, key, cast("Any", job))


def _in_record(ws: Workspace, name: Name, key: str) -> None:
    record = REMEMBERED.require(ws, key)
    if name.may_occur_in(record):
        record["fields"] = {field: name.redact(value) for field, value in record["fields"].items()}
        if name.is_in("conversation", record.get("conversation")):
            del record["conversation"]
        REMEMBERED.put(ws, key, record)


def _in_fight(ws: Workspace, name: Name, key: str) -> None:
    if name.is_within(FIGHTS.require(ws, key)["value"]):
        FIGHTS.delete(ws, key)


def _erase(ws: Workspace, given: Erase, command: Event, at: int) -> str:
    name = Name("party", given.party) if given.party else Name("subject", given.subject or "")
    if name.text == ERASED:
        raise Rejection("bad_arguments", "that is the mark which an erasure leaves")
    canceled = erase(ws, name)
    digest = digest_of(ws.id, name.text)
    fact = f"erased/{digest}/{ws.ledger.notices}"
    data = {"by": name.by, "digest": digest, "length": len(name.text), "serial": wiping.close(ws)}
    outputs.change(ws, "record.erased", {**data, "initiated_by": name.redact(command.source)}, fact)
    wiping.END_OF_FACT.set(ws, ws.now + DIGEST_MEMORY, fact)
    what = "record" if name.by == "subject" else "party"
    return f"the {what} is erased, and {canceled:,} unfinished execution{' is' if canceled == 1 else 's are'} canceled"


ERASE: Final = Command(Erase, _erase, is_for_twin=False)
