"""An execution: a start, how far it has got, and where it is parked. It is stored only while it is unfinished."""

from typing import Any, Final

import orjson
from xxhash import xxh3_64_hexdigest

from flowbrake.processors import keys
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import MAX_STORED_BYTES, UNIT_BYTES
from flowbrake.processors.model.lineage import CODE_WIDTH, Lineage
from flowbrake.processors.model.port import Json
from flowbrake.processors.workspace import Deployed, Workspace

SERIAL_WIDTH: Final = 8
_hash: Final = xxh3_64_hexdigest


def new_cascade(serial: int, origin: str) -> str:
    """Unique by the workspace's serial, and tied by the digest to the input, should the state ever start afresh."""
    return "%08x%s" % (serial, _hash(origin.encode(), serial))  # noqa: UP031 - twice as quick as a format spec


class Execution:
    """Only the attributes that differ from these defaults are stored."""

    # Lineage.
    parent: str | None = None
    depth: int = 1
    path: str = ""  # what led here, without this execution
    low: bool = False

    # The start. `trigger` is its index, or -1 for a command or a step.
    trigger: int = -1
    throttle: int | None = None
    followed: bool = False  # by the ping-pong guard
    begun: bool = False

    # Its place: for each workflow of the chain, [workflow, step, the step before those that a jump can reach].
    place: list[list[Any]] | None = None
    passed: bool = False  # the innermost step has run, and is a wait that it stands behind
    answers: Json | None = None
    children: list[list[str]] | None = None  # starts that wait for it to wait or end: [workflow, tag, path]

    # Counts.
    seq: int = 0
    entries: int = 0
    spawned: int = 0
    steps_run: int = 0
    inline_wait: int = 0
    jumps: dict[str, int] | None = None
    laps: dict[str, int] | None = None
    lap_times: dict[str, list[int]] | None = None

    # Parking.
    status: str = ""  # empty while it runs
    reason: str | None = None
    stored: bool = False
    timer: str = ""
    rows: list[str] | None = None  # those that stand for it while it is parked here
    ticket: int = 0  # its place among the held, for life
    idle_since: int | None = None
    pair: str = ""  # the ping-pong pair that holds it

    # Not stored: needed by a start on its way through the guards, or by the next log entry.
    at: int = 0
    lineage: Lineage | None = None
    windows_key: str = ""
    names_auto_reply: bool = False
    began_paced: bool = False
    logged_bytes: int = 0

    def __init__(self, id: str, workflow: Deployed, event: Event, cascade: str) -> None:
        self.id = id
        self.workflow = workflow
        self.event = event
        self.cascade = cascade
        self.logged: list[str] = []  # each step since the last entry, as JSON

    def descend_from(self, lineage: Lineage) -> None:
        self.lineage = lineage
        self.cascade = lineage.cascade or self.cascade
        self.parent = lineage.parent
        self.depth = lineage.depth + 1
        self.path = lineage.path
        self.low = self.low or lineage.low

    def add_row(self, ws: Workspace, key: str) -> None:
        ws.state.insert(key, self.id)
        self.rows = [*(self.rows or ()), key]


STORED: Final = (
    *("parent", "depth", "path", "low", "trigger", "throttle", "followed", "begun", "place", "passed", "answers"),
    *("children", "seq", "entries", "spawned", "steps_run", "inline_wait", "jumps", "laps", "lap_times"),
    *("status", "reason", "timer", "rows", "ticket", "idle_since", "pair"),
)


def record_prefix(ws: Workspace, subject: str) -> str:
    return keys.ON_RECORD + ws.scope + keys.part(subject)


def workflow_code(execution_id: str) -> str:
    return execution_id[:CODE_WIDTH]


def save(ws: Workspace, ex: Execution) -> bool:
    """False, with nothing written, if it is too large."""
    blank = Execution(ex.id, ex.workflow, ex.event, ex.cascade)
    changed = {name: getattr(ex, name) for name in STORED if getattr(ex, name) != getattr(blank, name)}
    row = [ex.workflow.id, ex.workflow.version, ex.cascade, ex.event.to_row(), changed]
    size = len(orjson.dumps(row))
    ws.partition.spent += 1 + size // UNIT_BYTES
    if size > MAX_STORED_BYTES:
        return False
    if ex.stored:
        ws.state.put(keys.EXECUTION + ws.scope + ex.id, row)
    else:
        ws.state.insert(keys.EXECUTION + ws.scope + ex.id, row)
        ws.state.insert(record_prefix(ws, ex.event.subject) + ex.id, ex.id)
        ws.ledger.unfinished += 1
        ex.stored = True
    return True


def load(ws: Workspace, id: str) -> Execution | None:
    row = ws.state.get(keys.EXECUTION + ws.scope + id)
    ws.partition.spent += 1
    if row is None:
        return None
    workflow, version, cascade, event, changed = row
    ex = Execution(id, ws.workflow_or_remains(workflow, version), Event(*event), cascade)
    for name, value in changed.items():
        setattr(ex, name, value)
    ex.stored = True
    ws.partition.spent += len(orjson.dumps(ex.event.data)) // UNIT_BYTES
    return ex


def load_indexed(ws: Workspace, key: str) -> Execution | None:
    """The execution that a row of an index stands for."""
    id = ws.state.get(key)
    return None if id is None else load(ws, id)


def erase(ws: Workspace, ex: Execution) -> None:
    ws.state.delete(keys.EXECUTION + ws.scope + ex.id)
    ws.state.delete(record_prefix(ws, ex.event.subject) + ex.id)
    ws.ledger.unfinished -= 1
