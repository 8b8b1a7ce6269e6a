"""Unfinished work as a command picks it out: how much there is, and which of it a page has shown."""

from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

import orjson

from flowbrake.console.history.database import Database
from flowbrake.console.history.log import BLOCKS
from flowbrake.processors.executions.execution import SERIAL_WIDTH
from flowbrake.processors.executions.reasons import Hold
from flowbrake.processors.guards import ping_pong
from flowbrake.processors.language import NOTICES, REASONS
from flowbrake.processors.model.lineage import CODE_WIDTH
from flowbrake.processors.model.port import Json

BY_ITSELF: Final = frozenset(name for name, hold in REASONS.items() if isinstance(hold, Hold) and hold.by_itself)
ALARMS: Final = (
    frozenset(name for name, hold in REASONS.items() if hold.remedy == "held.release" and name in NOTICES) - BY_ITSELF
)
"""Reasons with a notification of their own, whose work waits for an admin."""
PING_PONG: Final = ping_pong.REASON.name
BY_WHOM: Final = ALARMS | {PING_PONG}
"""Reasons whose work can be picked out by `ATTRIBUTES`."""
ATTRIBUTES: Final = ("party", "subject", "conversation", "event_source")
MAX_HELD_AT_ONCE_READ: Final = 200
MAX_BULK_STARTS_READ: Final = 500


def remedied_by(command: str) -> list[str]:
    """`workflow.resume` would also cover a robot's replies, but no button may start a loop again in passing."""
    return [name for name, reason in REASONS.items() if reason.remedy == command and name != PING_PONG]


def whom(entry: Json) -> Json:
    """An entry's `ATTRIBUTES`."""
    return {name: entry.get(name) for name in ATTRIBUTES} | {"event_source": entry["data"]["initiated_by"]}


class Parked(NamedTuple):
    entry: str
    """The id of its last entry, which names it to the engine only for as long as it stands so."""
    workflow: str
    subject: str


class BulkStart(NamedTuple):
    command: str
    source: str
    time: str
    records: int
    unfinished: int


class Holds:
    """Each `only` has a `reason`, or a list of them, and mostly a `workflow`. For `BY_WHOM`, `ATTRIBUTES` too."""

    def __init__(self, database: Database, workspace: str) -> None:
        self._database = database
        self._workspace = workspace

    def _kinds(self, only: Json) -> tuple[str, list[object]]:
        reasons = [only["reason"]] if isinstance(only["reason"], str) else only["reason"]
        workflow = [only["workflow"]] if "workflow" in only else []
        clause = f"workspace = ?{' AND workflow = ?' * len(workflow)} AND reason IN (SELECT value FROM json_each(?))"
        return f"FROM kinds WHERE {clause}", [self._workspace, *workflow, _listed(reasons)]

    def _chosen(self, only: Json) -> tuple[str, list[object]]:
        kinds, arguments = self._kinds(only)
        named = [name for name in ATTRIBUTES if name in only]
        clauses = [f"kind IN (SELECT id {kinds} AND unfinished > 0)", *(f"{name} = ?" for name in named)]
        table = "alarmed" if named else "unfinished INDEXED BY unfinished_by_kind"
        return f"FROM {table} WHERE {' AND '.join(clauses)}", [*arguments, *(only[name] for name in named)]

    def count(self, only: Json) -> int:
        is_narrowed = any(name in only for name in ATTRIBUTES)
        rows, arguments = self._chosen(only) if is_narrowed else self._kinds(only)
        query = f"SELECT {'count(*)' if is_narrowed else 'total(unfinished)'} {rows}"
        return int(self._database.rows(query, arguments)[0][0])

    def records(self, only: Json) -> int:
        """Each counts once for each workflow. It reads them all: `Workspace.piles` has the usual counts ready."""
        chosen, arguments = self._chosen(only)
        return int(
            self._database.rows(f"SELECT count(*) FROM (SELECT DISTINCT pile, subject {chosen})", arguments)[0][0]
        )

    def records_of_their_own(self, only: Json) -> int:
        """Those on which nothing else of the same pile stands."""
        chosen, arguments = self._chosen(only)
        kinds, of_kinds = self._kinds(only)
        other = f"SELECT 1 FROM unfinished WHERE (pile, subject) = (its, record) AND kind NOT IN (SELECT id {kinds})"
        records = f"SELECT DISTINCT pile AS its, subject AS record {chosen}"
        query = f"SELECT count(*) FROM ({records}) WHERE NOT EXISTS ({other})"
        return int(self._database.rows(query, [*arguments, *of_kinds])[0][0])

    def entry(self, only: Json, *, latest: bool) -> Json | None:
        """The log entry of the last, or the first, of them to be held."""
        return next((entry for _, entry in self._entries(only, latest, 1)), None)

    def latest_entries(self, only: Json, limit: int) -> list[Json]:
        return [entry for _, entry in self._entries(only, True, limit)]

    def _entries(self, only: Json, latest: bool, limit: int) -> list[tuple[int, Json]]:
        chosen, arguments = self._chosen(only)
        order = f"ORDER BY seq {'DESC' if latest else 'ASC'}"
        query = f"SELECT seq, body FROM log WHERE seq IN (SELECT seq {chosen} {order} LIMIT ?) {order}"
        return [(seq, orjson.loads(body)) for seq, body in self._database.rows(query, [*arguments, limit])]

    def have_stood_since(self, only: Json, time: int) -> bool:
        """Whether some of them were there already when the work that was held at `time` went, if it has gone.

        So what comes after a matter was mended is a new matter, and what a button left of it is the same one.
        """
        first = next((seq for seq, _ in self._entries(only, False, 1)), None)
        if first is None:
            return False
        kinds, arguments = self._kinds(only)
        query = (
            f"SELECT seq, body FROM log INDEXED BY log_by_time WHERE time = ? AND kind IN (SELECT id {kinds}) LIMIT ?"
        )
        for seq, body in self._database.rows(query, [time, *arguments, MAX_HELD_AT_ONCE_READ]):
            entry = orjson.loads(body)
            if all(only.get(name, value) == value for name, value in whom(entry).items()):
                return not self._with_an_entry([entry["data"]["execution"]], seq, first)
        return True

    def _with_an_entry(self, executions: list[str], after: int, before: int) -> set[str]:
        query = (
            "SELECT DISTINCT execution FROM log INDEXED BY log_by_execution WHERE seq > ?1 AND seq < ?2"
            f" AND block IN {BLOCKS} AND execution IN (SELECT value FROM json_each(?3)) AND cascade IS NOT NULL"
        )
        return {execution for (execution,) in self._database.rows(query, (after, before, _listed(executions)))}

    def bulk_starts(self, workflow: str) -> Iterator[BulkStart]:
        """Those with unfinished executions, the latest first. Their ids are a range, since their serials are a run."""
        answers = self._database.rows(
            """SELECT body FROM answers INDEXED BY bulk_starts WHERE workspace = ? AND instr(body, '"bulk":{')"""
            " AND json_extract(CAST(body AS TEXT), '$.data.bulk.workflow') = ? ORDER BY time DESC LIMIT ?",
            (self._workspace, workflow, MAX_BULK_STARTS_READ),
        )
        count = (
            "SELECT count(*) FROM unfinished INDEXED BY unfinished_by_execution"
            " WHERE execution >= ? AND execution < ? AND workspace = ?"
        )
        for answer in (orjson.loads(body) for (body,) in answers):
            data, records = answer["data"], answer["data"]["bulk"]["records"]
            first = data["bulk"]["first_execution"][: CODE_WIDTH + SERIAL_WIDTH]
            end = f"{first[:CODE_WIDTH]}{int(first[CODE_WIDTH:], 16) + records:0{SERIAL_WIDTH}x}"
            if unfinished := self._database.rows(count, (first, end, self._workspace))[0][0]:
                yield BulkStart(data["command"], data["initiated_by"], answer["time"], records, unfinished)

    def position(self) -> int:
        """The cursor up to which a page that is drawn now shows things."""
        return int(self._database.rows("SELECT last FROM counter")[0][0])

    def shown(self, only: Json, position: int) -> list[Parked]:
        """Those that have stood as they do since that position, in the order in which they were started."""
        chosen, arguments = self._chosen(only)
        rows = self._database.rows(
            "SELECT json_extract(CAST(body AS TEXT), '$.id'), workflow, subject FROM log"
            f" CROSS JOIN kinds ON kinds.id = kind WHERE seq IN (SELECT seq {chosen} AND seq <= ?)"
            f" ORDER BY substr(execution, {CODE_WIDTH + 1}, {SERIAL_WIDTH}), seq",
            [*arguments, position],
        )
        return [Parked(*row) for row in rows]

    def shown_unfinished(self, workflow: str, subject: str | None, position: int) -> list[str]:
        """The ids of the executions that had begun by that position, wherever they stand now."""
        rows = self._database.rows(
            "SELECT execution, seq FROM unfinished WHERE pile IN (SELECT id FROM piles WHERE workspace = ?"
            f" AND workflow = ?){' AND subject = ?' if subject else ''} ORDER BY seq",
            [self._workspace, workflow, *([subject] if subject else [])],
        )
        moved = [execution for execution, seq in rows if seq > position]
        had_begun = self._with_an_entry(moved, 0, position + 1)
        return [execution for execution, seq in rows if seq <= position or execution in had_begun]


def _listed(names: Iterable[str]) -> str:
    return orjson.dumps(list(names)).decode()
