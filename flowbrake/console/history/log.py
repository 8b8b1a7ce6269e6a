"""Pages of one workspace's log, by any mix of filters. `schema.sql` says why each is quick."""

from dataclasses import dataclass
from typing import Final, NamedTuple

import orjson

from flowbrake.console.history.database import BLOCK_BITS, Database
from flowbrake.processors.model.port import Json

MAX_CURSOR: Final = 2**63 - 1
MAX_PAGE_BYTES: Final = 8 * 1024 * 1024
"""A page ends early, after one item at least, when its items are large."""
SHADOW: Final = "shadow/"
"""Leads the type under which a shadow's entry is filed, and the outcome under which it is counted."""

BLOCKS: Final = f"""(
    WITH RECURSIVE blocks(block) AS (
        SELECT max(block) FROM log
        UNION ALL
        SELECT (SELECT max(block) FROM log WHERE block < blocks.block) FROM blocks WHERE block IS NOT NULL
    ) SELECT block FROM blocks WHERE block BETWEEN ?1 >> {BLOCK_BITS} AND ?2 >> {BLOCK_BITS}
)"""


class BadCursor(ValueError):
    """The text is not a cursor."""


def parse_cursor(text: str | None) -> int:
    """0, which is before everything, for none."""
    if not text:
        return 0
    if not (text.isascii() and text.isdigit() and len(text) < len(str(MAX_CURSOR))):
        raise BadCursor("is not a cursor: pass the `next` of an earlier reply")
    return int(text)


class Item(NamedTuple):
    cursor: int
    body: bytes
    """The CloudEvent, as the engine wrote it."""

    @property
    def event(self) -> Json:
        event: Json = orjson.loads(self.body)
        return event


class Page(NamedTuple):
    items: list[Item]
    next: int
    """The last item's cursor, or with no items the one that was asked from."""


@dataclass(frozen=True)
class LogFilter:
    """Entries must match every field that is set. A tuple matches any of its values."""

    workflow: str | None = None
    subject: str | None = None
    status: str | tuple[str, ...] | None = None
    reason: str | tuple[str, ...] | None = None
    type: str | tuple[str, ...] | None = None
    execution: str | None = None
    cascade: str | None = None
    executions_only: bool = False
    """Only the types `execution.*`."""
    timeline: bool = False
    """Only what a record's timeline shows."""
    unfinished: bool = False
    """Only the last entries of executions that have not ended. No shadow is among them."""
    shadow: bool | None = False
    """Only live entries, only those of shadows, or with None both."""


def read_page(database: Database, table: str, selection: str, arguments: list[object], start: int) -> Page:
    """The rows whose `seq` the selection gives, in its order, up to the page's size in bytes."""
    sized = database.rows(
        f"SELECT seq, (SELECT length(body) FROM {table} WHERE seq = chosen.seq) FROM ({selection}) AS chosen", arguments
    )
    chosen: list[int] = []
    room = MAX_PAGE_BYTES
    for seq, size in sized:
        room -= size
        if room < 0 and chosen:
            break
        chosen.append(seq)
    rows = database.rows(
        f"SELECT seq, body FROM json_each(?) AS chosen CROSS JOIN {table} ON seq = chosen.value",
        (orjson.dumps(chosen).decode(),),
    )
    return Page([Item(*row) for row in rows], chosen[-1] if chosen else start)


def select_entries(
    workspace: str, wanted: LogFilter, after: int, before: int, *, newest_first: bool, limit: int
) -> tuple[str, list[object]]:
    """The query for the `seq` of each entry on a page, with its arguments."""
    arguments: list[object] = [after, before]

    def bind(value: object) -> str:
        arguments.append(value)
        return f"?{len(arguments)}"

    of_kind = [f"workspace = {bind(workspace)}"]
    for column in ("workflow", "status", "reason", "type"):
        if value := getattr(wanted, column):
            stored = f"replace(type, '{SHADOW}', '')" if column == "type" else column
            of_kind.append(f"{stored} IN ({', '.join(map(bind, [value] if isinstance(value, str) else value))})")
    if wanted.shadow is not None:
        of_kind.append(f"type {'' if wanted.shadow else 'NOT '}GLOB '{SHADOW}*'")
    if wanted.executions_only:
        of_kind.append("status != ''")
    if wanted.timeline:
        of_kind.append("timeline")
    if wanted.unfinished:
        of_kind.append("unfinished > 0")
    kinds = f"kind IN (SELECT id FROM kinds WHERE {' AND '.join(of_kind)})"
    if wanted.execution:  # it has fewer entries than a workspace has kinds
        kinds = f"EXISTS (SELECT 1 FROM kinds WHERE id = kind AND {' AND '.join(of_kind)})"
    elif wanted.subject and not (wanted.workflow or wanted.reason):
        kinds = "+" + kinds  # reading the record's run in a block is quicker than probing it for every workflow's kinds

    ids = {column: value for column in ("execution", "cascade", "subject") if (value := getattr(wanted, column))}
    clauses = [kinds, "seq > ?1", "seq < ?2", *(f"{column} = {bind(value)}" for column, value in ids.items())]
    if ids:
        source = f"log INDEXED BY log_by_{next(iter(ids))}"
        clauses.append(f"block IN {BLOCKS}")
        if wanted.unfinished:
            clauses.append("EXISTS (SELECT 1 FROM unfinished WHERE seq = log.seq)")
    elif wanted.unfinished:
        source = "unfinished INDEXED BY unfinished_by_kind"
    else:
        source = "log INDEXED BY log_by_kind"
    order = "DESC" if newest_first else "ASC"
    return f"SELECT seq FROM {source} WHERE {' AND '.join(clauses)} ORDER BY seq {order} LIMIT {bind(limit)}", arguments
