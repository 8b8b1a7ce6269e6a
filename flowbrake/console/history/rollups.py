"""Counts kept as entries arrive, so that no page has to count the log."""

import sqlite3
from collections import defaultdict
from typing import Any, Final

from flowbrake.console.history.database import Database
from flowbrake.console.history.log import SHADOW
from flowbrake.processors.model.limits import DAY, HOUR, MINUTE, SECOND
from flowbrake.processors.model.port import Json
from flowbrake.processors.steps.kinds import KINDS

BREAKER_GRAIN: Final = 5 * SECOND

RAN: Final = "ran"
"""The outcome of an execution that runs, or ran to its end. The others are `status/reason`."""
RAN_LESS_BEGAN: Final = "ran-began"
"""Stored under `RAN` are all that began, whatever became of them. This, which is mostly nothing, is the difference."""
CLEARED: Final = "cleared/"
"""Leads a meter of steps that the engine no longer counts, since their workflow has been resumed."""
RESULT_FAILED: Final = "result.failed"
"""The log's type for a step that failed at the host, and the outcome under which those are counted."""
_CAPS: Final = {do: kind.cap for do, kind in KINDS.items()}
ADD: Final = "ON CONFLICT DO UPDATE SET count = count + excluded.count"

SPANS: Final = """rollups WHERE workspace = ?1 AND span = ?2 AND start IN (
    WITH RECURSIVE starts(start) AS (
        SELECT min(start) FROM rollups WHERE span = ?2 AND start >= ?3
        UNION ALL
        SELECT (SELECT min(start) FROM rollups WHERE span = ?2 AND start > starts.start)
        FROM starts WHERE start NOT NULL
    ) SELECT start FROM starts
)"""
"""One workspace's rows from a time on, with no step through any other's."""


def cap_of(logged: Json) -> str | None:
    """What a step in an entry counted against, if it was sent to the host."""
    return _CAPS.get(str(logged.get("do"))) if logged.get("status") == "ok" else None


class Tally:
    """One batch's counts, written once."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._outcomes: defaultdict[tuple[str, str, str, int], int] = defaultdict(int)
        self._meters: defaultdict[tuple[str, str, str, int], int] = defaultdict(int)

    def began(self, workspace: str, workflow: str, time: int, *, paced: bool) -> None:
        self._outcomes[workspace, workflow, RAN, time - time % MINUTE] += 1
        self._meters[workspace, "", "paced" if paced else "live", time - time % BREAKER_GRAIN] += 1

    def count(self, workspace: str, workflow: str, fate: tuple[str, int], change: int, *, is_shadow: bool) -> None:
        outcome, minute = fate
        stored = SHADOW + outcome if is_shadow else RAN_LESS_BEGAN if outcome == RAN else outcome
        self._outcomes[workspace, workflow, stored, minute] += change

    def step_failed(self, workspace: str, workflow: str, time: int) -> None:
        self._outcomes[workspace, workflow, RESULT_FAILED, time - time % MINUTE] += 1

    def stepped(self, workspace: str, workflow: str, time: int, steps: list[Any]) -> None:
        for step in steps:
            if isinstance(step, dict) and (kind := cap_of(step)):
                self._meters[workspace, workflow, kind, time - time % MINUTE] += 1

    def clear_meters(self, workspace: str, workflow: str) -> None:
        self.flush()
        self._connection.execute("DELETE FROM meters WHERE workspace = ? AND workflow = ?", (workspace, workflow))

    def set_meters_aside(self, workspace: str, workflow: str) -> None:
        """Those steps were sent all the same."""
        self.flush()
        counted = f"FROM meters WHERE workspace = ? AND workflow = ? AND meter NOT GLOB '{CLEARED}*'"
        copy = f"INSERT INTO meters SELECT workspace, workflow, '{CLEARED}' || meter, start, count {counted} {ADD}"
        self._connection.execute(copy, (workspace, workflow))
        self._connection.execute(f"DELETE {counted}", (workspace, workflow))

    def flush(self) -> None:
        for (workspace, workflow, outcome, minute), count in list(self._outcomes.items()):
            if outcome == RAN:
                self._outcomes[workspace, workflow, RAN_LESS_BEGAN, minute] -= count
        for (workspace, workflow, outcome, minute), count in list(self._outcomes.items()):
            if workflow and count:
                self._outcomes[workspace, "", outcome, minute] += count
        rollups = [
            (span, minute - minute % span, workspace, workflow, outcome, count)
            for span in (MINUTE, HOUR, DAY)
            for (workspace, workflow, outcome, minute), count in self._outcomes.items()
            if count
        ]
        self._connection.executemany(f"INSERT INTO rollups VALUES (?, ?, ?, ?, ?, ?) {ADD}", rollups)
        self._connection.executemany(
            f"INSERT INTO meters VALUES (?, ?, ?, ?, ?) {ADD}", [(*key, count) for key, count in self._meters.items()]
        )
        self._outcomes.clear()
        self._meters.clear()


class Rollups:
    """One workspace's counts. `span` is `MINUTE`, `HOUR` or `DAY`."""

    def __init__(self, database: Database, workspace: str) -> None:
        self._database = database
        self._workspace = workspace

    def outcomes(
        self, span: int, since: int, workflow: str = "", *, shadow: bool = False
    ) -> list[tuple[int, str, int]]:
        """(start of the span, outcome, count), for one workflow or for all. Each execution is counted once."""
        return self._database.rows(
            f"SELECT start, iif(outcome = '{RAN_LESS_BEGAN}', '{RAN}', replace(outcome, '{SHADOW}', '')), sum(count)"
            f" FROM {SPANS} AND workflow = ?4 AND (outcome GLOB '{SHADOW}*') = ?5 GROUP BY 1, 2 HAVING sum(count) > 0",
            (self._workspace, span, since, workflow, shadow),
        )

    def runs(self, span: int, since: int) -> dict[str, dict[int, int]]:
        """For each workflow, how many executions began in each span."""
        rows = self._database.rows(
            f"SELECT workflow, start, count FROM {SPANS} AND outcome = ?4 AND workflow != ''",
            (self._workspace, span, since, RAN),
        )
        runs: dict[str, dict[int, int]] = defaultdict(dict)
        for workflow, start, count in rows:
            runs[workflow][start] = count
        return dict(runs)

    def ran(self, span: int, since: int) -> dict[str, int]:
        """For each workflow, those that `outcomes` counts under `RAN`."""
        query = f"SELECT workflow, sum(count) FROM {SPANS} AND outcome IN (?4, ?5) AND workflow != '' GROUP BY 1"
        return dict(self._database.rows(query, (self._workspace, span, since, RAN, RAN_LESS_BEGAN)))

    def failed_steps(self, span: int, since: int) -> list[tuple[str, int]]:
        """(workflow, count), most first."""
        return self._database.rows(
            f"SELECT workflow, sum(count) FROM {SPANS} AND outcome = ?4 AND workflow != '' GROUP BY 1 ORDER BY 2 DESC",
            (self._workspace, span, since, RESULT_FAILED),
        )

    def cap_use(self, now: int) -> dict[str, dict[str, int]]:
        """For each workflow, the action steps of each kind in the last hour, since it was last resumed."""
        return self._steps_sent(now, "")

    def sent_before_resuming(self, now: int) -> dict[str, dict[str, int]]:
        """Likewise, the rest of the last hour's."""
        return self._steps_sent(now, CLEARED)

    def _steps_sent(self, now: int, prefix: str) -> dict[str, dict[str, int]]:
        rows = self._database.rows(
            "SELECT workflow, meter, sum(count) FROM meters WHERE workspace = ? AND workflow > '' AND start > ?"
            " AND start < ? GROUP BY workflow, meter",
            (self._workspace, now - HOUR - MINUTE, now + MINUTE),
        )
        use: dict[str, dict[str, int]] = defaultdict(dict)
        for workflow, meter, count in rows:
            if meter.startswith(CLEARED) == bool(prefix):
                use[workflow][meter.removeprefix(prefix)] = count
        return dict(use)

    def breaker_load(self, now: int, window: int) -> tuple[int, int]:
        """The live and the paced executions that began in the window, since the breaker was last reset."""
        rows = self._database.rows(
            "SELECT meter, sum(count) FROM meters"
            " WHERE workspace = ? AND workflow = '' AND meter IN ('live', 'paced') AND start > ? AND start < ?"
            " GROUP BY meter",
            (self._workspace, now - window - BREAKER_GRAIN, now + MINUTE),
        )
        load: dict[str, int] = dict(rows)
        return load.get("live", 0), load.get("paced", 0)
