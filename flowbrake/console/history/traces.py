"""What the log's filters can't find: the steps that an execution sent, and what a record met in other workflows."""

from typing import Final
from zlib import crc32

from flowbrake.console.history.database import BLOCK_BITS, Database
from flowbrake.console.history.log import Item, read_page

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
