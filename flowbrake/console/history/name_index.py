"""The names that occur in each span of the history, packed so that a search can run through millions of them.

An index of trigrams would double the cost of folding. This one is made from stored rows, once a span is complete, and
is made again whenever one of them changes. So it also covers what an earlier release stored, and outlasts no row.
"""

import sqlite3
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import Any, Final

import orjson

from flowbrake.console.history.database import Database
from flowbrake.processors.model.limits import MAX_ID_LENGTH
from flowbrake.processors.model.lineage import code_of
from flowbrake.processors.model.names import ERASED

SPAN_BITS: Final = 12
"""A span is 4,096 sequence numbers. The triggers in `name_index.sql` have this number too."""
SPANS_AT_ONCE: Final = 4

RECORD, PARTY, EVENT, EXECUTION = "record", "party", "event", "execution"
RECIPIENT: Final = "recipient"
"""What a step has as `to`, alone or in a list."""
AIMED: Final = "aimed"
"""The records at which another record's execution has aimed a step. Each is a `RECORD` too."""

# UTF-8 has neither byte. A line is a name without its case and then, if that differs, the name as it is.
BETWEEN_LINES: Final = b"\xff"
BEFORE_ORIGINAL: Final = b"\xfe"
_EVERY_BYTE: Final = bytes(range(256))

Query = Callable[[str, Sequence[object]], list[Any]]

_REACH: Final = f"SELECT span, last >> {SPAN_BITS} FROM name_reach, counter"
_ENTRIES: Final = """SELECT group_concat(json_extract(
    CAST(body AS TEXT), '$.workspace', '$.subject', '$.party', '$.data.event', '$.data.woken_by.event',
    '$.data.execution'
)) FROM log NOT INDEXED CROSS JOIN kinds ON kinds.id = kind
WHERE seq BETWEEN ?1 AND ?2 AND status != '' AND workspace = coalesce(?3, workspace)"""
_ROLES_IN_ENTRIES: Final = (RECORD, PARTY, EVENT, EVENT, EXECUTION)
_STEPS: Final = """SELECT group_concat(json_extract(
    CAST(body AS TEXT), '$.workspace', '$.subject', '$.cause', '$.data.params.to'
)) FROM steps NOT INDEXED WHERE seq BETWEEN ?1 AND ?2 AND workspace = coalesce(?3, workspace)"""


def without_case(text: str) -> bytes:
    if text.isascii():
        return text.lower().encode()
    # Case folding leaves the Turkish dotted and dotless I apart from i, and nobody searching means that.
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return folded.replace("i\N{COMBINING DOT ABOVE}", "i").replace("\N{LATIN SMALL LETTER DOTLESS I}", "i").encode()


def line_of(name: str) -> bytes:
    folded, original = without_case(name), name.encode()
    return folded if folded == original else folded + BEFORE_ORIGINAL + original


def name_on(line: bytes) -> str:
    return line.rpartition(BEFORE_ORIGINAL)[2].decode()


def bounds_of(span: int) -> tuple[int, int]:
    return span << SPAN_BITS, ((span + 1) << SPAN_BITS) - 1


def is_aimed_elsewhere(subject: object, cause: object) -> bool:
    """A step doesn't name its execution's record, but the path in its cause ends in that record's code."""
    return isinstance(subject, str) and isinstance(cause, str) and f"{code_of(subject)}." not in cause[-21:]


def lines_in(query: Query, span: int, workspace: str | None = None) -> Iterator[tuple[str, str, bytes]]:
    """(workspace, role, lines) from the span's rows, with the latest name last."""
    arguments = (*bounds_of(span), workspace)
    found: defaultdict[tuple[str, str], list[Any]] = defaultdict(list)
    entries: defaultdict[str, list[list[Any]]] = defaultdict(list)
    for entry in _extracted(query(_ENTRIES, arguments)):
        entries[entry[0]].append(entry)
    for each, rows in entries.items():
        for column, role in enumerate(_ROLES_IN_ENTRIES, 1):
            found[each, role] += map(itemgetter(column), rows)
    for each, subject, cause, to in _extracted(query(_STEPS, arguments)):
        if is_aimed_elsewhere(subject, cause):
            found[each, AIMED].append(subject)
            found[each, RECORD].append(subject)
        if to:
            found[each, RECIPIENT] += filter(_could_be_an_id, to if isinstance(to, list) else [to])
    for (each, role), names in found.items():
        if lines := _packed(names):
            yield each, role, lines


def _could_be_an_id(name: object) -> bool:
    return isinstance(name, str) and 0 < len(name) <= MAX_ID_LENGTH


def _extracted(rows: list[Any]) -> Any:
    """SQLite parses and joins in one call, which takes half the time of a row for each, and lets other threads run."""
    return orjson.loads(f"[{rows[0][0] or ''}]")


def _packed(names: Iterable[object]) -> bytes:
    distinct = dict.fromkeys([name for name in names if isinstance(name, str) and name != ERASED])
    if not distinct:
        return b""
    text = "\n".join(distinct)
    if text.isascii() and text.count("\n") < len(distinct) and text == text.lower():  # as most ids are
        return BETWEEN_LINES + text.encode().replace(b"\n", BETWEEN_LINES) + BETWEEN_LINES
    return BETWEEN_LINES.join([b"", *map(line_of, distinct), b""])


def extend(database: Database) -> bool:
    """Indexes some of the spans that have become complete. True if any is left.

    It reads them with no lock, so folding goes on meanwhile. One that has changed by then is left to `mend`.
    """
    [(reached, current)] = database.rows(_REACH)
    end = min(current, reached + SPANS_AT_ONCE)
    if reached < end:
        found = {span: list(lines_in(database.rows, span)) for span in range(reached, end)}
        with database.writing() as connection:
            if connection.execute("UPDATE name_reach SET span = ? WHERE span = ?", (end, reached)).rowcount:
                for span, lines in found.items():
                    if not connection.execute("SELECT 1 FROM stale_spans WHERE span = ?", (span,)).fetchone():
                        _store(connection, span, lines)
    return bool(end < current)


def mend(connection: sqlite3.Connection) -> bool:
    """Indexes some of the stale spans anew, the newest first. True if any is left."""
    query = "SELECT span FROM stale_spans WHERE span < (SELECT span FROM name_reach) ORDER BY span DESC LIMIT ?"
    spans = connection.execute(query, (SPANS_AT_ONCE + 1,)).fetchall()
    for (span,) in spans[:SPANS_AT_ONCE]:
        _store(connection, span, lines_in(lambda *asked: connection.execute(*asked).fetchall(), span))
        connection.execute("DELETE FROM stale_spans WHERE span = ?", (span,))
    return len(spans) > SPANS_AT_ONCE


def _store(connection: sqlite3.Connection, span: int, found: Iterable[tuple[str, str, bytes]]) -> None:
    rows = [(span, workspace, role, _letters_in(lines), lines) for workspace, role, lines in found]
    connection.execute("DELETE FROM names WHERE span = ?", (span,))
    connection.executemany("INSERT INTO names VALUES (?, ?, ?, ?, ?)", rows)


def _letters_in(lines: bytes) -> bytes:
    return _EVERY_BYTE.translate(None, _EVERY_BYTE.translate(None, lines))
