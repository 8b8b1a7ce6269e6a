"""Everything that can be read of one workspace."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Final, NamedTuple

import orjson

from flowbrake.console.history.database import Database
from flowbrake.console.history.filed import Filed, read_filed
from flowbrake.console.history.holds import Holds
from flowbrake.console.history.log import MAX_CURSOR, Item, LogFilter, Page, read_page, select_entries
from flowbrake.console.history.platform import read_platform
from flowbrake.console.history.rollups import Rollups
from flowbrake.console.history.search import Search
from flowbrake.console.history.traces import Traces
from flowbrake.processors.definitions.platform import Terms
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.definitions.settings import SHADOW, Settings
from flowbrake.processors.executions.states import HELD
from flowbrake.processors.guards import hourly_caps
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.clock import format_time
from flowbrake.processors.model.limits import MINUTE
from flowbrake.processors.model.port import Json

EVERYTHING: Final = LogFilter()


class Version(NamedTuple):
    version: int
    time: int
    author: str | None
    definition: Json


class WorkflowState(NamedTuple):
    id: str
    version: int
    time: int
    definition: Json
    pause: Json | None
    """`reason` and `detail`, while the workflow is paused."""
    hourly_caps: dict[str, int]
    """The caps that `workflow.resume` set, which stand before the definition's."""
    learned_caps: dict[str, int]
    """What the engine last said of the caps that are `auto`."""

    @property
    def status(self) -> str:
        return str(self.definition.get("status", "published"))

    @property
    def published(self) -> bool:
        return self.status == "published"

    @property
    def raised(self) -> Json:
        """Those of `workflow.resume`, as a layer of settings."""
        return {hourly_caps.SETTING.name: self.hourly_caps} if self.hourly_caps else {}

    def settings(self, policy: Json) -> Settings:
        """`policy` is a layer, as `LANGUAGE.read_policy` gives it."""
        return LANGUAGE.settings(policy, LANGUAGE.read_policy(self.definition.get("guards") or None), self.raised)

    def objections(self, written_policy: Json) -> list[str]:
        """It may need a calendar or a remembered field that the policy has lost since it was published."""
        policy = LANGUAGE.read_policy(written_policy)
        return [problem.message for problem in Workflow(LANGUAGE, self.definition, policy).objections(policy)]

    def caps_in_force(self, policy: Json) -> dict[str, int]:
        caps = hourly_caps.SETTING.of(self.settings(policy))
        return caps.least | {kind: cap for kind, cap in self.learned_caps.items() if kind in caps.auto}


class Breaker(NamedTuple):
    state: str
    since: int | None


class Stop(NamedTuple):
    since: int
    initiated_by: str | None
    by_operator: bool

    def describe(self) -> Json:
        return self._asdict() | {"since": format_time(self.since)}


class CeilingUse(NamedTuple):
    ceiling: str
    kind: str | None
    limit: int
    used: int


class Standing(NamedTuple):
    """How many executions stand unfinished for one reason."""

    workflow: str
    status: str
    reason: str
    executions: int


class Pile(NamedTuple):
    """What one command would cover. `latest` releases one execution for each of the `records`."""

    executions: int = 0
    records: int = 0


class Workspace:
    def __init__(self, database: Database, name: str) -> None:
        self.name = name
        self.rollups = Rollups(database, name)
        self.holds = Holds(database, name)
        self.traces = Traces(database, name)
        self.search = Search(database, name)
        self._database = database

    @contextmanager
    def snapshot(self) -> Iterator["Workspace"]:
        """One that doesn't see what is folded meanwhile."""
        with self._database.snapshot() as database:
            yield Workspace(database, self.name)

    def log(self, wanted: LogFilter = EVERYTHING, *, after: int = 0, limit: int = 100) -> Page:
        """Entries after a cursor, oldest first."""
        selection = select_entries(self.name, wanted, after, MAX_CURSOR, newest_first=False, limit=limit)
        return read_page(self._database, "log", *selection, after)

    def latest_log(self, wanted: LogFilter = EVERYTHING, *, before: int = 0, limit: int = 100) -> Page:
        """Entries before a cursor, or from the end, newest first."""
        selection = select_entries(self.name, wanted, 0, before or MAX_CURSOR, newest_first=True, limit=limit)
        return read_page(self._database, "log", *selection, before)

    def failures(self, executions: list[str], limit: int) -> list[Item]:
        """These executions' entries of the type `result.failed`, newest first."""
        rows = self._database.rows(
            "SELECT seq, body FROM log WHERE seq IN (SELECT seq FROM failures WHERE workspace = ?"
            " AND execution IN (SELECT value FROM json_each(?)) ORDER BY seq DESC LIMIT ?) ORDER BY seq DESC",
            (self.name, orjson.dumps(executions).decode(), limit),
        )
        return [Item(*row) for row in rows]

    def filed_under(self, items: list[Item]) -> list[str | None]:
        """Each entry's record. A failure's is its execution's, which the entry itself need not name."""
        query = "SELECT (SELECT subject FROM log WHERE seq = chosen.value) FROM json_each(?) AS chosen ORDER BY key"
        rows = self._database.rows(query, (orjson.dumps([item.cursor for item in items]).decode(),))
        return [subject for (subject,) in rows]

    def steps(self, *, after: int = 0, limit: int = 100) -> Page:
        """Step executions of both priorities after a cursor, oldest first."""
        return self._page("steps", "seq > ? ORDER BY seq", after, limit)

    def notifications(self, *, after: int = 0, limit: int = 100) -> Page:
        return self._page("notifications", "seq > ? ORDER BY seq", after, limit)

    def latest_notifications(self, *, before: int = 0, limit: int = 100) -> Page:
        return self._page("notifications", "seq < ? ORDER BY seq DESC", before or MAX_CURSOR, limit)

    def _page(self, table: str, rest: str, cursor: int, limit: int) -> Page:
        selection = f"SELECT seq FROM {table} INDEXED BY {table}_by_workspace WHERE workspace = ? AND {rest} LIMIT ?"
        return read_page(self._database, table, selection, [self.name, cursor, limit], cursor)

    def count_notifications(self, *, after: int, at_most: int = 100) -> int:
        query = "SELECT count(*) FROM (SELECT 1 FROM notifications WHERE workspace = ? AND seq > ? LIMIT ?)"
        return int(self._database.rows(query, (self.name, after, at_most))[0][0])

    def answer(self, command: str, source: str | None = None) -> Json | None:
        """The entry that first answered a command, from this source if one is given."""
        rows = self._database.rows(
            "SELECT body FROM answers WHERE workspace = ? AND command = ? AND source = coalesce(?, source)"
            " ORDER BY time LIMIT 1",
            (self.name, command, source),
        )
        return orjson.loads(rows[0][0]) if rows else None

    def workflows(self) -> dict[str, WorkflowState]:
        """The workflows that exist now, drafts too, in order of id."""
        return {state.id: state for state in self._workflows("", ())}

    def workflow(self, workflow: str) -> WorkflowState | None:
        return next(iter(self._workflows("AND f.workflow = ?", (workflow,))), None)

    def _workflows(self, clause: str, arguments: tuple[str, ...]) -> list[WorkflowState]:
        fact = "(SELECT value FROM facts WHERE workspace = f.workspace AND name = '{}' AND workflow = f.workflow)"
        facts = ", ".join(map(fact.format, ("pause", "caps", "learned")))
        rows = self._database.rows(
            f"SELECT f.workflow, v.version, v.time, v.definition, {facts}"
            " FROM facts AS f CROSS JOIN versions AS v"
            " ON (v.workspace, v.workflow, v.version) = (f.workspace, f.workflow, CAST(f.value AS INTEGER))"
            f" WHERE f.workspace = ? AND f.name = 'version' AND f.value != 'null' {clause} ORDER BY f.workflow",
            (self.name, *arguments),
        )
        return [
            WorkflowState(
                workflow, version, time, _load(definition) or {}, _load(pause), _load(caps) or {}, _load(learned) or {}
            )
            for workflow, version, time, definition, pause, caps, learned in rows
        ]

    def versions(self, workflow: str, limit: int = 100) -> list[Version]:
        """Newest first."""
        rows = self._database.rows(
            "SELECT version, time, author, definition FROM versions WHERE workspace = ? AND workflow = ?"
            " ORDER BY time DESC, version DESC LIMIT ?",
            (self.name, workflow, limit),
        )
        return [Version(version, time, author, _load(definition) or {}) for version, time, author, definition in rows]

    def version(self, workflow: str, number: int) -> Version | None:
        query = "SELECT time, author, definition FROM versions WHERE workspace = ? AND workflow = ? AND version = ?"
        rows = self._database.rows(query, (self.name, workflow, number))
        return next((Version(number, time, author, _load(definition) or {}) for time, author, definition in rows), None)

    def policy(self) -> Json:
        """The workspace's own, to edit or export. What the engine goes by is `policy_in_force`."""
        return self._fact("policy")[0] or {}

    def policy_in_force(self) -> Json:
        return LANGUAGE.policy_over(self.terms().defaults, self.policy())

    def terms(self) -> Terms:
        return read_platform(self._database).terms_for(self.name)

    def is_in_shadow(self) -> bool:
        return puts_in_shadow(self.policy_in_force())

    def ceiling_use(self, now: int) -> list[CeilingUse]:
        """As the log shows it, which may differ from the engine's count by what lies at the edge of a window."""
        ceilings = self.terms().ceilings
        steps: Counter[str] = Counter()
        for counted in (self.rollups.cap_use, self.rollups.sent_before_resuming) if ceilings.steps_an_hour else ():
            for of_workflow in counted(now).values():
                steps.update(of_workflow)
        uses = [CeilingUse("steps_an_hour", kind, n, steps[kind]) for kind, n in ceilings.steps_an_hour.items()]
        if ceilings.starts_a_minute is not None:
            starts = sum(self.rollups.breaker_load(now, MINUTE))
            uses.append(CeilingUse("starts_a_minute", None, ceilings.starts_a_minute, starts))
        if ceilings.workflows is not None:
            uses.append(CeilingUse("workflows", None, ceilings.workflows, len(self.workflows())))
        if ceilings.held is not None:
            held = sum(each.executions for each in self.standing() if each.status == HELD)
            uses.append(CeilingUse("held", None, ceilings.held, held))
        return uses

    def filed(self, workflow: str = "") -> Filed | None:
        """Whether a file has set this workflow or, with none, the policy."""
        return read_filed(self._database, self.name, workflow)

    def breaker(self) -> Breaker:
        state, since = self._fact("breaker")
        return Breaker(state or "closed", since)

    def stop(self) -> Stop | None:
        """The `workspace.pause` that holds now."""
        stop, since = self._fact("stop")
        return Stop(since or 0, **stop) if stop else None

    def _fact(self, name: str) -> tuple[Any, int | None]:
        query = "SELECT value, time FROM facts WHERE workspace = ? AND name = ? AND workflow = ''"
        rows = self._database.rows(query, (self.name, name))
        return (_load(rows[0][0]), rows[0][1]) if rows else (None, None)

    def standing(self) -> list[Standing]:
        """Unfinished executions by workflow, status and reason, most first."""
        rows = self._database.rows(
            "SELECT workflow, status, reason, sum(unfinished) AS n FROM kinds WHERE workspace = ? AND unfinished > 0"
            " GROUP BY workflow, status, reason ORDER BY n DESC",
            (self.name,),
        )
        return [Standing(*row) for row in rows]

    def piles(self, remedy: str) -> dict[str, Pile]:
        """By workflow, what a command of this type would cover."""
        query = "SELECT workflow, executions, records FROM piles WHERE workspace = ? AND remedy = ? AND executions > 0"
        return {workflow: Pile(*counts) for workflow, *counts in self._database.rows(query, (self.name, remedy))}

    def count_unfinished(self, workflow: str, subject: str, remedy: str | None = None) -> int:
        """A workflow's unfinished executions on one record: all, or those that a command of this type would cover."""
        rows = self._database.rows(
            "SELECT count(*) FROM unfinished WHERE subject = ? AND pile IN"
            " (SELECT id FROM piles WHERE workspace = ? AND workflow = ? AND remedy = coalesce(?, remedy))",
            (subject, self.name, workflow, remedy),
        )
        return int(rows[0][0])

    def seen(self, column: str) -> list[str]:
        """The values that `workflow`, `status` or `reason` has had in the log."""
        if column not in ("workflow", "status", "reason"):
            raise ValueError(f"the log has no filter {column!r}")
        query = f"SELECT DISTINCT {column} FROM kinds WHERE workspace = ? AND {column} != '' ORDER BY 1"
        return [value for (value,) in self._database.rows(query, (self.name,))]


def puts_in_shadow(written_policy: Json) -> bool:
    return SHADOW.name in written_policy and SHADOW.of(LANGUAGE.settings(LANGUAGE.read_policy(written_policy)))


def _load(value: str | bytes | None) -> Any:
    return None if value is None else orjson.loads(value)
