"""An execution: a start, how far it has got, and where it is parked. It is stored only while it is unfinished."""

from typing import Any, Final, NamedTuple, TypedDict

import orjson
from xxhash import xxh3_64_hexdigest

from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import MAX_STORED_BYTES
from flowbrake.processors.model.lineage import Lineage
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.work import weigh
from flowbrake.processors.tables import keys
from flowbrake.processors.tables.table import TABLES, OrderedTable
from flowbrake.processors.workspaces.workspace import Deployed, Workspace

SERIAL_WIDTH: Final = 8
_hash: Final = xxh3_64_hexdigest


def new_cascade(serial: int, origin: str) -> str:
    """Unique by the workspace's serial, and tied by the digest to the input, should the state ever start afresh."""
    digest: str = _hash(origin.encode(), serial)
    return keys.hexadecimal(serial, SERIAL_WIDTH) + digest


class Place(NamedTuple):
    """Where an execution stands in one workflow of its chain, by ids, which outlast an edit."""

    workflow: str
    step: str
    barrier: str | None
    """The last step that a `jump_to` can't reach."""


class Child(NamedTuple):
    """A start by `start_workflow`, which waits for its parent to wait or end."""

    workflow: str
    tag: str
    path: str


class Attempt(TypedDict):
    """The latest of the `try` at which an execution stands."""

    number: int
    first: str
    id: str
    outcome: str
    error: str
    is_final: bool


class StoredFields:
    """Each attribute here is stored, where it differs from its default. Its name is then part of the stored format."""

    # Lineage.
    parent: str | None = None
    depth: int = 1
    path: str = ""  # what led here, without this execution
    low: bool = False

    # The start. `trigger` is its index, or -1 for a command or a step.
    trigger: int = -1
    throttle: int | None = None
    followed: bool = False  # an event started it, and no execution is known to have caused that
    mark: str = ""  # of the `when` that started it
    begun: bool = False

    place: list[list[Any]] | None = None  # a `Place` for each workflow of the chain
    passed: bool = False  # the innermost step has run, and is a wait that it stands behind
    answers: Json | None = None
    attempt: Attempt | None = None
    children: list[list[str]] | None = None  # each a `Child`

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
    status: str = ""  # one of `states`
    reason: str | None = None
    timer: str = ""
    rows: list[str] | None = None  # the keys of those that stand for it while it is parked here
    ticket: int = 0  # its place among the held, for life
    idle_since: int | None = None
    pair: str = ""  # the key of the guard's row that holds it, where that is not its whole workflow's
    set_backs: int = 0  # how often the clock had been set back when it was stored
    set_backs_before_wait: int = 0  # and when its wait began
    wait_began: int | None = None  # where the length of its wait isn't written in the step

    # Marks that guards leave on it.
    opened_at: int | None = None  # of the windows that it gives back if it is canceled
    arrived_at: int | None = None  # for guards that must not take work which was bunched up for work that came so
    spared_at: int = 0  # when it was last found held for a reason that doesn't expire
    event_age: int = 0  # where its event was old news
    behind: int = 0  # the time that it has lost by being held, which its waits make up
    excused: list[str] | None = None  # the reasons that an admin has lifted for it, until it next waits
    said: str = ""  # the row in which `repeats` has counted the `try` under way, while no attempt may have arrived
    was_released: bool = False  # by an admin, until it next waits
    is_counted: bool = False  # by the breaker, though it has yet to begin


_DEFAULTS: Final = {name: getattr(StoredFields(), name) for name in vars(StoredFields) if not name.startswith("_")}


class Execution(StoredFields):
    """The attributes that it adds last only while it is active."""

    stored: bool = False
    at: int = 0
    lineage: Lineage | None = None
    record_key: str = ""  # of the row that the windows share
    has_its_turn: bool = False  # among the paced
    counts_as_live: bool = False  # though it was held
    began_paced: bool = False
    woken: str = ""  # what its next entry says of the end of its wait
    logged_bytes: int = 0
    sent_bytes: int = 0
    budget_ends: int = 0  # as a count of the units that its partition has spent
    weight: int = 0  # of its event, in units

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

    def places(self) -> list[Place]:
        """From its own workflow to the innermost hand-off. Empty until it first stops among its steps."""
        return [Place(*place) for place in self.place or ()]

    def own_row(self, key: str) -> None:
        """The row is deleted when the execution leaves the place where it is about to be parked."""
        self.rows = [*(self.rows or ()), key]


class ExecutionRow(NamedTuple):
    workflow: str
    version: int
    cascade: str
    event: list[Any]
    fields: Json


class Index(OrderedTable[str]):
    """Rows that each hold the id of an execution, so that it can be found in another order."""

    def file(self, ws: Workspace, key: str, ex: Execution) -> None:
        """Until it leaves the place where it is about to be parked."""
        self.add(ws, key, ex.id)
        ex.own_row(key)

    def load(self, ws: Workspace, key: str) -> Execution | None:
        id = self.get(ws, key)
        return None if id is None else load(ws, id)


EXECUTIONS: Final = OrderedTable("X", ExecutionRow)  # by id, which begins with its workflow's code
ON_RECORD: Final = Index("R")  # by record and id
IN_HAND_OFF: Final = Index("V")  # by the code of the hand-off's target, and id


def record_prefix(ws: Workspace, subject: str) -> str:
    return ON_RECORD.key(ws.scope, keys.part(subject))


def save(ws: Workspace, ex: Execution) -> bool:
    """False, with nothing written, if it is too large."""
    ex.set_backs = len(ws.partition.set_backs)
    fields = {name: value for name, default in _DEFAULTS.items() if (value := getattr(ex, name)) != default}
    row = ExecutionRow(ex.workflow.id, ex.workflow.version, ex.cascade, ex.event.to_row(), fields)
    encoded = orjson.dumps(list(row))
    ws.partition.spent += 1 + weigh(encoded)
    if len(encoded) > MAX_STORED_BYTES:
        return False
    ws.partition.written += len(encoded)
    if ex.stored:
        EXECUTIONS.put(ws, EXECUTIONS.key(ws.scope, ex.id), row)
    else:
        EXECUTIONS.add(ws, EXECUTIONS.key(ws.scope, ex.id), row)
        ON_RECORD.add(ws, record_prefix(ws, ex.event.subject) + ex.id, ex.id)
        ws.ledger.unfinished += 1
        ex.stored = True
    return True


def load(ws: Workspace, id: str) -> Execution | None:
    row = EXECUTIONS.get(ws, EXECUTIONS.key(ws.scope, id))
    ws.partition.spent += 1
    if row is None:
        return None
    ex = Execution(id, ws.workflow_or_remains(row.workflow, row.version), Event(*row.event), row.cascade)
    for name, value in row.fields.items():
        setattr(ex, name, value)
    for clock, moved in ws.partition.set_backs[ex.set_backs :]:  # it wasn't idle for the time that never passed
        ex.idle_since = ex.idle_since and min(ex.idle_since + moved, clock)
        ex.spared_at = ex.spared_at and min(ex.spared_at + moved, clock)
    ex.stored = True
    ex.weight = weigh(orjson.dumps(row.event if ex.answers is None else [row.event, ex.answers]))
    ws.partition.spent += ex.weight
    return ex


def load_indexed(ws: Workspace, key: str) -> Execution | None:
    """By a key of whichever `Index`."""
    index = TABLES[key[0]]
    assert isinstance(index, Index)
    return index.load(ws, key)


def erase(ws: Workspace, ex: Execution) -> None:
    EXECUTIONS.delete(ws, EXECUTIONS.key(ws.scope, ex.id))
    ON_RECORD.delete(ws, record_prefix(ws, ex.event.subject) + ex.id)
    ws.ledger.unfinished -= 1
