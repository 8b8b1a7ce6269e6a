"""What the log's filters can't find: the steps that an execution sent, and what a record met in other workflows."""

from typing import Final
from zlib import crc32

import orjson

from flowbrake.console.history.database import BLOCK_BITS, Database
from flowbrake.console.history.log import MAX_CURSOR, Item, LogFilter, read_page, select_entries
from flowbrake.processors.executions.states import FINISHED, PARKED, SKIPPED
from flowbrake.processors.model.clock import parse_time
from flowbrake.processors.model.port import Json

MAX_SEARCHED: Final = 1000
MAX_CALLS: Final = 100
_WITH_STEPS: Final = tuple(status for status in (*PARKED, *FINISHED) if status != SKIPPED)

STEPS_OF_EXECUTION: Final = f"""SELECT seq FROM (
    WITH RECURSIVE blocks(block) AS (
        SELECT max(seq) >> {BLOCK_BITS} FROM steps
        UNION ALL
        SELECT (SELECT max(seq) FROM steps WHERE seq < block << {BLOCK_BITS}) >> {BLOCK_BITS}
        FROM blocks WHERE block IS NOT NULL
    ) SELECT block FROM blocks
) CROSS JOIN steps INDEXED BY steps_by_execution
ON seq >> {BLOCK_BITS} = block AND substr(body, 28, instr(body, X'2D73') - 28) = CAST(?2 AS BLOB)
WHERE workspace = ?1"""
"""The `seq` of each step, given a workspace and an execution. The expressions are those of the index."""


def hash_of(subject: str) -> int:
    """Too short to give a name away, so the reader checks the entry itself."""
    return crc32(subject.encode(errors="replace")) >> 8


class Traces:
    def __init__(self, database: Database, workspace: str) -> None:
        self._database = database
        self._workspace = workspace

    def steps_of(self, execution: str, limit: int = 1000) -> list[Item]:
        """The step executions that it sent, as far as they are kept, the latest first."""
        selection = f"{STEPS_OF_EXECUTION} ORDER BY seq DESC LIMIT ?3"
        return read_page(self._database, "steps", selection, [self._workspace, execution, limit], 0).items

    def answers_on(self, subject: str, limit: int = 20) -> list[Item]:
        """The entries of executions whose question took a message on this record, the latest first."""
        selection = "SELECT seq FROM answered WHERE workspace = ? AND subject_hash = ? ORDER BY seq DESC LIMIT ?"
        items = read_page(self._database, "log", selection, [self._workspace, hash_of(subject), limit], 0).items
        return [item for item in items if item.event["data"].get("woken_by", {}).get("subject") == subject]

    def naming(self, workflow: str, subject: str) -> tuple[list[Item], bool]:
        """Other workflows' entries on a record that name this one, latest first; and whether no call is missed."""
        wanted = LogFilter(subject=subject, status=_WITH_STEPS, shadow=None)
        selection = select_entries(self._workspace, wanted, 0, MAX_CURSOR, newest_first=True, limit=MAX_SEARCHED + 1)
        recent = [seq for (seq,) in self._database.rows(*selection)]
        name = orjson.dumps(workflow)
        found = self._database.rows(
            "SELECT seq FROM json_each(?) AS recent CROSS JOIN log ON seq = recent.value JOIN kinds ON kinds.id = kind"
            " WHERE workflow != ? AND (instr(body, ?) OR instr(body, ?))",
            (orjson.dumps(recent[:MAX_SEARCHED]).decode(), workflow, name, b"`%b`" % name[1:-1]),
        )
        chosen = orjson.dumps(sorted((seq for (seq,) in found), reverse=True)[:MAX_CALLS]).decode()
        items = read_page(self._database, "log", "SELECT value AS seq FROM json_each(?)", [chosen], 0).items
        is_all = len(recent) <= MAX_SEARCHED and len(items) == len(found)
        return items, is_all or not self._may_be_handed_to(name[1:-1])

    def _may_be_handed_to(self, name: bytes) -> bool:
        """A version is kept for as long as an entry names it."""
        query = (
            "SELECT 1 FROM versions WHERE workspace = ?"
            " AND instr(definition, CAST('trigger_workflow' AS BLOB)) AND instr(definition, ?) LIMIT 1"
        )
        return bool(self._database.rows(query, (self._workspace, name)))

    def version_at(self, workflow: str, number: int, time: int) -> tuple[int, Json] | None:
        """When it was published, and its definition. A later one of that number is of another workflow by that name."""
        rows = self._database.rows(
            "SELECT time, definition FROM versions WHERE (workspace, workflow, version) = (?, ?, ?) AND time <= ?",
            (self._workspace, workflow, number, time),
        )
        return (rows[0][0], orjson.loads(rows[0][1])) if rows else None


class Definitions:
    """The versions that one page's entries name, each read once."""

    def __init__(self, traces: Traces) -> None:
        self._traces = traces
        self._found: dict[tuple[str, int], tuple[int, Json] | None] = {}

    def of(self, entry: Json) -> Json | None:
        return self.at(entry["data"]["workflow"], entry["data"]["version"], entry["time"])

    def at(self, workflow: str, version: int, time: str) -> Json | None:
        """None where it is no longer kept."""
        if (workflow, version) not in self._found:
            self._found[workflow, version] = self._traces.version_at(workflow, version, MAX_CURSOR)
        found = self._found[workflow, version]
        return found[1] if found and found[0] <= parse_time(time) else None
