"""Finds one workspace's records, parties, recipients, events and executions by any part of their names."""

import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Final, NamedTuple

import orjson

from flowbrake.console.history import name_index
from flowbrake.console.history.database import Database
from flowbrake.console.history.log import MAX_CURSOR, Item, LogFilter, select_entries
from flowbrake.console.history.name_index import (
    AIMED,
    BEFORE_ORIGINAL,
    BETWEEN_LINES,
    EVENT,
    EXECUTION,
    PARTY,
    RECIPIENT,
    RECORD,
    SPAN_BITS,
)
from flowbrake.processors.model.lineage import code_of

KINDS: Final = (RECORD, PARTY, RECIPIENT, EVENT, EXECUTION)
ROUNDS: Final = ((RECORD, PARTY, RECIPIENT), (EVENT, EXECUTION))
"""Each goes from the newest span to the oldest. Those of the first are few beside the rest, and wanted more often."""
SECONDS: Final = 0.2
"""A search that has taken this long gives what it has, and the place to go on from."""
READ_AT_ONCE: Final = 32

_INDEXED: Final = """SELECT span, role, letters FROM names WHERE span IN (
    WITH RECURSIVE spans(span) AS (
        SELECT max(span) FROM names WHERE span <= ?1
        UNION ALL SELECT (SELECT max(span) FROM names WHERE span < spans.span) FROM spans WHERE span NOT NULL
    ) SELECT span FROM spans
) AND workspace = ?2 AND role IN (SELECT value FROM json_each(?3))
UNION ALL SELECT span, NULL, NULL FROM (
    WITH RECURSIVE fresh(span) AS (
        SELECT span FROM name_reach UNION ALL SELECT span + 1 FROM fresh, counter WHERE span < last >> ?4
    ) SELECT span FROM fresh UNION SELECT span FROM stale_spans
) WHERE span <= ?1"""
"""With no role, a span whose rows must be read, since the index lacks it or is out of date."""
_LINES: Final = """SELECT span, role, lines FROM json_each(?) CROSS JOIN names
ON span = json_extract(value, '$[0]') AND workspace = ? AND role = json_extract(value, '$[1]')"""
_NAMING: Final = {PARTY: ("$.party",), EVENT: ("$.data.event", "$.data.woken_by.event")}


class Found(NamedTuple):
    names: dict[str, list[str]]
    """For each of `KINDS`: whole matches, and then the rest, the latest first."""
    too_many: list[str]
    """The kinds that have more than was asked for."""
    next: int | None
    """Where to go on, if the time ran out."""


class Occurrences(NamedTuple):
    items: list[Item]
    """Newest first."""
    next: int | None
    """The cursor before which there may be more."""


class Search:
    def __init__(self, database: Database, workspace: str) -> None:
        self._database = database
        self._workspace = workspace

    def find(self, text: str, *, after: int = 0, limit: int = 20) -> Found:
        """`after` is the `next` of an earlier search for the same text."""
        deadline, needle = time.monotonic() + SECONDS, name_index.without_case(text.strip())
        hits = {kind: Hits(needle, limit) for kind in KINDS}
        if needle and not after and self._is_execution(needle.decode()):
            hits[EXECUTION].whole[needle] = None
        stopped_at = self._gather(needle, hits, after, deadline) if needle else None
        too_many = [kind for kind, each in hits.items() if len(each.whole) + len(each.partial) > limit]
        return Found({kind: each.names() for kind, each in hits.items()}, too_many, stopped_at)

    def _gather(self, needle: bytes, hits: dict[str, "Hits"], after: int, deadline: float) -> int | None:
        newest, first_round = divmod(after, len(ROUNDS))
        for number in range(first_round, len(ROUNDS)):
            roles = list(ROUNDS[number])
            for span, lines_by_role in self._spans(roles, needle, newest or MAX_CURSOR):
                for role, lines in lines_by_role.items():
                    hits[role].take(lines)
                # An execution's whole id has been looked up already.
                roles[:] = [
                    role for role in roles if not (hits[role].is_full and (hits[role].whole or role == EXECUTION))
                ]
                if time.monotonic() > deadline:
                    return (span - 1) * len(ROUNDS) + number
            newest = 0
        return None

    def _is_execution(self, execution: str) -> bool:
        wanted = LogFilter(execution=execution)
        return bool(
            self._database.rows(*select_entries(self._workspace, wanted, 0, MAX_CURSOR, newest_first=True, limit=1))
        )

    def entries_naming(self, role: str, name: str, *, before: int = 0, limit: int = 50) -> Occurrences:
        """The log entries of a party's executions, or of those that an event started or woke."""
        named = ", ".join(f"json_extract(CAST(body AS TEXT), '{path}')" for path in _NAMING[role])
        query = (
            "SELECT seq, body FROM log NOT INDEXED WHERE seq BETWEEN ?1 AND ?2 AND instr(body, ?4)"
            f" AND EXISTS (SELECT 1 FROM kinds WHERE id = kind AND workspace = ?3 AND status != '') AND ?5 IN ({named})"
        )
        return self._occurrences(role, name, query, before, limit)

    def steps_aimed_at(self, subject: str, *, before: int = 0, limit: int = 20) -> Occurrences:
        """Those that executions on other records aimed at this one."""
        query = (
            "SELECT seq, body FROM steps NOT INDEXED WHERE seq BETWEEN ?1 AND ?2 AND workspace = ?3"
            " AND instr(body, ?4) AND json_extract(CAST(body AS TEXT), '$.subject') = ?5"
            " AND substr(json_extract(CAST(body AS TEXT), '$.cause'), -21, 12) != ?6"
        )
        return self._occurrences(AIMED, subject, query, before, limit, code_of(subject))

    def steps_addressed_to(self, recipient: str, *, before: int = 0, limit: int = 20) -> Occurrences:
        query = (
            "SELECT seq, body FROM steps NOT INDEXED WHERE seq BETWEEN ?1 AND ?2 AND workspace = ?3"
            " AND instr(body, ?4) AND ?5 IN (SELECT value FROM json_each(CAST(body AS TEXT), '$.data.params.to'))"
        )
        return self._occurrences(RECIPIENT, recipient, query, before, limit)

    def _occurrences(self, role: str, name: str, query: str, before: int, limit: int, *more: object) -> Occurrences:
        deadline, last = time.monotonic() + SECONDS, (before or MAX_CURSOR) - 1
        line = BETWEEN_LINES + name_index.line_of(name) + BETWEEN_LINES
        items: list[Item] = []
        for span, lines_by_role in self._spans([role], line, last >> SPAN_BITS):
            start, end = name_index.bounds_of(span)
            if line in lines_by_role.get(role, b""):
                arguments = (start, min(end, last), self._workspace, orjson.dumps(name), name, *more)
                rows = self._database.rows(f"{query} ORDER BY seq DESC LIMIT {limit + 1 - len(items)}", arguments)
                items += [Item(*row) for row in rows]
            if len(items) > limit:
                return Occurrences(items[:limit], items[limit - 1].cursor)
            if time.monotonic() > deadline:
                return Occurrences(items, start)
        return Occurrences(items, None)

    def _spans(self, roles: list[str], needle: bytes, newest: int) -> Iterator[tuple[int, dict[str, bytes]]]:
        """By role, the lines of each span that has all the needle's letters, newest first. `roles` may shrink."""
        rows = self._database.rows(_INDEXED, (newest, self._workspace, orjson.dumps(roles).decode(), SPAN_BITS))
        unindexed = {span for span, role, _ in rows if role is None}
        wanted: defaultdict[int, list[str]] = defaultdict(list)
        for span, role, letters in rows:
            if span not in unindexed and not needle.translate(None, letters):
                wanted[span].append(role)
        spans = sorted({*unindexed, *wanted}, reverse=True)
        for start in range(0, len(spans), READ_AT_ONCE):
            some = spans[start : start + READ_AT_ONCE]
            keys = orjson.dumps([(span, role) for span in some for role in wanted[span] if role in roles]).decode()
            stored: defaultdict[int, dict[str, bytes]] = defaultdict(dict)
            for span, role, lines in self._database.rows(_LINES, (keys, self._workspace)):
                stored[span][role] = lines
            for span in some:
                if span in unindexed:
                    found = name_index.lines_in(self._database.rows, span, self._workspace)
                    stored[span] = {role: lines for _, role, lines in found if role in roles}
                yield span, stored[span]


class Hits:
    """The lines of one kind that have the needle. Past the limit only a whole match is still looked for."""

    def __init__(self, needle: bytes, limit: int) -> None:
        self._needle = needle
        self._limit = limit
        self.whole: dict[bytes, None] = {}
        self.partial: dict[bytes, None] = {}

    @property
    def is_full(self) -> bool:
        return len(self.partial) > self._limit

    def take(self, lines: bytes) -> None:
        # A search forwards is far quicker than one backwards, and settles most spans.
        end = len(lines) if not self.is_full and self._needle in lines else 0
        while not self.is_full and (at := lines.rfind(self._needle, 0, end)) >= 0:
            end = lines.rfind(BETWEEN_LINES, 0, at)
            line = lines[end + 1 : lines.find(BETWEEN_LINES, at)]
            (self.whole if line.partition(BEFORE_ORIGINAL)[0] == self._needle else self.partial)[line] = None
        for ending in (BETWEEN_LINES, BEFORE_ORIGINAL) if self.is_full else ():
            if ending in lines and (at := lines.find(BETWEEN_LINES + self._needle + ending)) >= 0:
                self.whole[lines[at + 1 : lines.find(BETWEEN_LINES, at + 1)]] = None

    def names(self) -> list[str]:
        return [name_index.name_on(line) for line in [*self.whole, *self.partial][: self._limit]]
