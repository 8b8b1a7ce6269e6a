"""One batch of the engine's outputs, turned into rows."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from functools import lru_cache
from typing import Final, NamedTuple

import orjson

from flowbrake.console.history import facts, holds
from flowbrake.console.history.database import BLOCK_BITS
from flowbrake.console.history.fates import Fates
from flowbrake.console.history.log import SHADOW
from flowbrake.console.history.rollups import RESULT_FAILED, Tally
from flowbrake.console.history.traces import hash_of
from flowbrake.processors.executions.states import PARKED
from flowbrake.processors.language import REASONS
from flowbrake.processors.model.port import BULK_STEPS, LOG, NOTIFICATIONS, STEPS, Json

FACTS: Final = "workspace-facts"
TOPICS: Final = (LOG, NOTIFICATIONS, STEPS, BULK_STEPS, FACTS)

REMEDIES: Final = {name: reason.remedy for name, reason in REASONS.items() if reason.remedy}
"""The command that sets an unfinished execution going again, by the reason for which it stands."""

KIND: Final = "workspace, workflow, type, status, reason, timeline"
MANY_KINDS: Final = 200
"""Once a batch has looked up so many of a workspace's, it is quicker to read them all."""

_RECENT_BLOCKS: Final = ", ".join(f"(?1 >> {BLOCK_BITS}) - {back}" for back in range(16))
FILE_UNDER_ITS_RECORD: Final = f"""UPDATE log SET subject = coalesce((
    SELECT subject FROM log AS own INDEXED BY log_by_execution WHERE block IN ({_RECENT_BLOCKS}) AND execution = ?3
    AND EXISTS (SELECT 1 FROM kinds WHERE id = own.kind AND workspace = ?2 AND status != '') LIMIT 1
), subject) WHERE seq = ?1"""
"""A result need not name a record, and a step may be aimed at another than its execution's."""

logger = logging.getLogger(__name__)


class Record(NamedTuple):
    source: str
    """What `offset` counts in: one partition of a topic, or the embedded outbox."""
    offset: int
    topic: str
    """With no prefix. Topics other than `TOPICS` only move the position."""
    value: bytes | None


class Envelope(NamedTuple):
    workspace: str
    type: str
    time: int
    subject: str
    data: Json
    body: bytes


class Unfinished(NamedTuple):
    seq: int
    workspace: str
    execution: str
    kind: int
    pile: int
    subject: str
    begun: bool


class Fold:
    """Lives for one transaction, so that nothing it remembers outlasts a rollback."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._seq: int = connection.execute("SELECT last FROM counter").fetchone()[0]
        self._kinds: dict[tuple[object, ...], int] = {}
        self._kinds_met: Counter[object] = Counter()
        self._piles: dict[tuple[object, ...], int] = {}
        self._log: list[tuple[object, ...]] = []
        self._unfinished: dict[tuple[str, str], Unfinished] = {}
        self._alarmed: dict[int, tuple[object, ...]] = {}
        self._failed: list[tuple[object, ...]] = []
        self._answered: list[tuple[object, ...]] = []
        self._tally = Tally(connection)

    def apply(self, records: Iterable[Record], positions: Mapping[str, int]) -> set[str]:
        stored: dict[str, int] = dict(self._connection.execute("SELECT source, next FROM positions"))
        reached: dict[str, int] = {}
        by_topic: dict[str, list[Envelope]] = {topic: [] for topic in TOPICS}
        for record in records:
            source, offset, topic, _ = record
            if offset < stored.get(source, 0):
                continue
            stored[source] = reached[source] = offset + 1
            if topic in by_topic and (envelope := _open(record)):
                by_topic[topic].append(envelope)

        self._fold_log(by_topic[LOG])
        for envelope in by_topic[FACTS]:
            facts.apply(self._connection, envelope.workspace, envelope.type, envelope.time, envelope.data)
        self._append("steps", by_topic[STEPS] + by_topic[BULK_STEPS])
        self._append("notifications", by_topic[NOTIFICATIONS])
        self._connection.execute("UPDATE counter SET last = ?", (self._seq,))
        self._connection.executemany("REPLACE INTO positions VALUES (?, ?)", {**reached, **positions}.items())
        return {envelope.workspace for envelopes in by_topic.values() for envelope in envelopes}

    def _append(self, table: str, envelopes: list[Envelope]) -> None:
        rows = [(seq, each.workspace, each.time, each.body) for seq, each in enumerate(envelopes, self._seq + 1)]
        self._connection.executemany(f"INSERT INTO {table} VALUES (?, ?, ?, ?)", rows)
        self._seq += len(rows)

    def _fold_log(self, entries: list[Envelope]) -> None:
        known = [entry.data.get("execution") for entry in entries]
        executions, fates = orjson.dumps(known).decode(), Fates(self._connection, self._tally, known)
        query = "SELECT u.* FROM json_each(?) AS id CROSS JOIN unfinished AS u ON u.execution = id.value"
        before = {(row[1], row[2]): Unfinished(*row) for row in self._connection.execute(query, (executions,))}
        self._unfinished = dict(before)

        for entry in entries:
            self._seq += 1
            if entry.type.startswith("execution."):
                self._fold_execution(entry, fates)
            elif entry.type == RESULT_FAILED:
                self._fold_failure(entry)
            else:
                self._fold_other(entry)

        self._connection.executemany("INSERT INTO log VALUES (?, ?, ?, ?, ?, ?, ?, ?)", self._log)
        self._connection.executemany("INSERT INTO failures VALUES (?, ?, ?)", self._failed)
        self._connection.executemany(FILE_UNDER_ITS_RECORD, self._failed)
        superseded = [(row.seq,) for key, row in before.items() if self._unfinished.get(key) is not row]
        self._connection.executemany("DELETE FROM unfinished WHERE seq = ?", superseded)
        added = [row for key, row in self._unfinished.items() if before.get(key) is not row]
        self._connection.executemany("INSERT INTO unfinished VALUES (?, ?, ?, ?, ?, ?, ?)", added)
        alarmed = [self._alarmed[row.seq] for row in added if row.seq in self._alarmed]
        self._connection.executemany("INSERT INTO alarmed VALUES (?, ?, ?, ?, ?, ?)", alarmed)
        self._connection.executemany("INSERT INTO answered VALUES (?, ?, ?)", self._answered)
        fates.flush()
        self._tally.flush()

    def _fold_execution(self, entry: Envelope, fates: Fates) -> None:
        workspace, event_type, time, subject, data, body = entry
        execution, workflow = _text(data, "execution"), _text(data, "workflow")
        status, reason = _text(data, "status"), _text(data, "reason")
        if is_shadow := data.get("shadow") is True:
            event_type = SHADOW + event_type
        kind = self._kind(workspace, workflow, event_type, status, reason, data.get("timeline") is not False)
        seq = self._seq
        self._log.append((seq, seq >> BLOCK_BITS, kind, time, subject, execution, _text(data, "cascade"), body))
        fates.note((execution, workspace, is_shadow), workflow, time, status, reason)
        if is_shadow:
            return

        if isinstance(woken_by := data.get("woken_by"), dict) and woken_by.get("as_answer"):
            self._answered.append((seq, workspace, hash_of(_text(woken_by, "subject"))))
        previous = self._unfinished.pop((workspace, execution), None)
        had_begun = previous is not None and previous.begun
        steps = data.get("steps")
        ran = bool(steps) or status in ("completed", "failed", "paused_by_failure")
        if ran and not had_begun:
            self._tally.began(workspace, workflow, time, paced=data.get("paced") is True)
        if isinstance(steps, list) and steps:
            self._tally.stepped(workspace, workflow, time, steps)
        if status in PARKED:
            pile = self._pile(workspace, workflow, REMEDIES.get(reason, ""))
            self._unfinished[workspace, execution] = Unfinished(
                seq, workspace, execution, kind, pile, subject, ran or had_begun
            )
            if reason in holds.BY_WHOM:
                event = orjson.loads(body)
                whom = (_text(event, "party"), subject, _text(event, "conversation"), _text(data, "initiated_by"))
                self._alarmed[seq] = (seq, kind, *whom)

    def _fold_failure(self, entry: Envelope) -> None:
        workspace, event_type, time, _, data, body = entry
        execution, workflow, seq = _text(data, "execution"), _text(data, "workflow"), self._seq
        kind = self._kind(workspace, workflow, event_type, "", _text(data, "reason"), False)
        self._log.append((seq, seq >> BLOCK_BITS, kind, time, _text(data, "subject") or None, execution, None, body))
        self._failed.append((seq, workspace, execution))
        self._tally.step_failed(workspace, workflow, time)

    def _fold_other(self, entry: Envelope) -> None:
        workspace, event_type, time, _, data, body = entry
        workflow, reason = _text(data, "workflow"), _text(data, "reason")
        kind = self._kind(workspace, workflow, event_type, "", reason, False)
        self._log.append((self._seq, self._seq >> BLOCK_BITS, kind, time, None, None, None, body))
        facts.apply(self._connection, workspace, event_type, time, data)

        if event_type in ("command.accepted", "command.rejected"):
            # A redelivery's answer never hides the real one. An id used again after the engine forgot it does.
            verb = "INSERT OR IGNORE" if reason == "duplicate" else "REPLACE"
            self._connection.execute(
                f"{verb} INTO answers VALUES (?, ?, ?, ?, ?)",
                (workspace, _text(data, "command"), _text(data, "initiated_by"), time, body),
            )
        if event_type == "workflow.resumed" and workflow:
            self._tally.set_meters_aside(workspace, workflow)
        elif event_type == "workflow.deleted" and workflow:
            self._tally.clear_meters(workspace, workflow)
        elif event_type == "breaker.changed" and data.get("previous") == "open":
            self._tally.clear_meters(workspace, "")

    def _kind(self, *key: object) -> int:
        if key not in self._kinds:
            self._kinds[key] = self._intern("kinds", KIND, key)
            self._kinds_met[key[0]] += 1
            if self._kinds_met[key[0]] == MANY_KINDS:
                rows = self._connection.execute(f"SELECT {KIND}, id FROM kinds WHERE workspace = ?", key[:1])
                self._kinds.update({row[:-1]: row[-1] for row in rows})
        return self._kinds[key]

    def _pile(self, *key: object) -> int:
        if key not in self._piles:
            self._piles[key] = self._intern("piles", "workspace, workflow, remedy", key)
        return self._piles[key]

    def _intern(self, table: str, columns: str, key: tuple[object, ...]) -> int:
        marks = ", ".join("?" * len(key))
        find = f"SELECT id FROM {table} WHERE ({columns}) = ({marks})"
        add = f"INSERT INTO {table} ({columns}) VALUES ({marks}) RETURNING id"
        found = self._connection.execute(find, key).fetchall() or self._connection.execute(add, key).fetchall()
        return int(found[0][0])


def _text(document: Json, key: str) -> str:
    value = document.get(key)
    return value if isinstance(value, str) else ""


@lru_cache(maxsize=64)  # a step and its entry have the same
def _milliseconds(time: str) -> int:
    return round(datetime.fromisoformat(time).timestamp() * 1000)


def _open(record: Record) -> Envelope | None:
    """None for a tombstone, and for a message that the engine didn't write: it must not stop the console."""
    if record.value is None:
        return None
    try:
        event = orjson.loads(record.value)
        workspace, event_type, data = event["workspace"], event["type"], event["data"]
        if not (isinstance(workspace, str) and isinstance(event_type, str) and isinstance(data, dict)):
            raise TypeError("workspace, type or data is of the wrong type")
        time = _milliseconds(event["time"])
    except (ValueError, TypeError, KeyError) as error:
        logger.warning("Passed over offset %d of %s, which is no output: %r", record.offset, record.source, error)
        return None
    if record.topic in (STEPS, BULK_STEPS):
        data = {}  # never read, and a batch that keeps less is folded faster
    return Envelope(workspace, event_type, time, _text(event, "subject"), data, record.value)
