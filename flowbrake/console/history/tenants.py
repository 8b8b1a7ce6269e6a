"""All workspaces side by side, for the operator. Each figure is one query for all of them, and none reads the log."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Final

import orjson

from flowbrake.console.access import NO_WORKSPACE
from flowbrake.console.history.database import Database
from flowbrake.console.history.holds import BY_ITSELF
from flowbrake.console.history.log import Item, Page
from flowbrake.console.history.loops import LOOPS
from flowbrake.console.history.platform import read_platform
from flowbrake.console.history.rollups import RAN
from flowbrake.console.history.workspace import Stop, puts_in_shadow
from flowbrake.processors.executions import ceiling_notice
from flowbrake.processors.executions.states import HELD, MOVES, WAITING
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.limits import DAY, HOUR, MINUTE
from flowbrake.processors.model.port import Json

CEILING_MET: Final = f"notification.{ceiling_notice.NOTICE.kind}"
_OF_A_CEILING: Final = f"json_extract(CAST(body AS TEXT), '$.type') = '{CEILING_MET}'"
_LOOP_OUTCOMES: Final = [f"{status}/{name}" for status in MOVES for name in LOOPS]


@dataclass
class Tenant:
    workspace: str
    ceilings: Json
    workflows: int = 0
    ran: int = 0
    """Executions that began in the last hour."""
    waiting: int = 0
    held: int = 0
    needs_admin: int = 0
    """Unfinished executions that won't go on by themselves."""
    loops: int = 0
    """Executions that a guard against loops stopped or held in the last day."""
    ceilings_met: list[Json] = field(default_factory=list)
    """In the last day: `ceiling`, `kind`, `limit` and `time` of the latest notification of each."""
    at_ceiling: int = 0
    """The part of `held` that waits for room under one."""
    breaker: str = "closed"
    stopped: Stop | None = None
    shadow: bool = False


class Tenants:
    def __init__(self, database: Database) -> None:
        self._database = database

    def figures(self, now: int, also: Iterable[str] = ()) -> list[Tenant]:
        """In order of name: each workspace that has a definition, a policy, a stop or unfinished work, and `also`."""
        facts = self._facts()
        workflows = dict(
            self._rows("workspace, count(*) FROM facts WHERE name = 'version' AND value != 'null' GROUP BY 1")
        )
        unfinished = self._rows(
            "workspace, status, reason, sum(unfinished) FROM kinds WHERE unfinished > 0 GROUP BY 1, 2, 3"
        )
        names = sorted({*facts, *workflows, *(row[0] for row in unfinished), *also} - {NO_WORKSPACE})
        ran = self._totals(names, MINUTE, now - HOUR, now, [RAN])
        loops = self._totals(names, HOUR, now - DAY, now, _LOOP_OUTCOMES)
        platform, met = read_platform(self._database), self._ceilings_met(now - DAY)

        tenants = {}
        for name in names:
            terms, own = platform.terms_for(name), facts.get(name, {})
            tenants[name] = Tenant(
                name,
                terms.ceilings.written(),
                workflows=workflows.get(name, 0),
                ran=ran[name],
                loops=loops[name],
                ceilings_met=list(met.get(name, {}).values()),
                breaker=own.get("breaker", "closed"),
                stopped=own.get("stop"),
                shadow=puts_in_shadow(LANGUAGE.policy_over(terms.defaults, own.get("policy", {}))),
            )
        for name, status, reason, count in unfinished:
            tenant = tenants[name]
            tenant.waiting += count * (status == WAITING)
            tenant.held += count * (status == HELD)
            tenant.at_ceiling += count * (reason == ceiling_notice.NOTICE.kind)
            tenant.needs_admin += count * (status != WAITING and reason not in BY_ITSELF)
        return list(tenants.values())

    def ceiling_notifications(self, *, after: int, limit: int = 100) -> Page:
        """Of every workspace. `next` also passes over the other notifications."""
        [(end,)] = self._rows("coalesce(max(seq), 0) FROM notifications")
        chosen = f"seq, body FROM notifications WHERE seq > ? AND seq <= ? AND {_OF_A_CEILING} ORDER BY seq LIMIT ?"
        items = [Item(*row) for row in self._rows(chosen, after, end, limit)]
        return Page(items, items[-1].cursor if items else max(after, end))

    def _facts(self) -> dict[str, Json]:
        facts: dict[str, Json] = defaultdict(dict)
        chosen = (
            "workspace, name, time, value FROM facts WHERE name IN ('policy', 'breaker', 'stop') AND value != 'null'"
        )
        for workspace, name, time, value in self._rows(chosen):
            stated = orjson.loads(value)
            facts[workspace][name] = Stop(time, **stated) if name == "stop" else stated
        return facts

    def _totals(self, names: list[str], span: int, since: int, now: int, outcomes: list[str]) -> Counter[str]:
        """Probes each span of each workspace, and so steps over no workflow's rows."""
        # The broker's clock may be a little ahead of ours.
        starts = list(range(since - since % span + span, now + MINUTE, span))
        rows = self._rows(
            "workspace, sum(count) FROM json_each(?) AS at CROSS JOIN json_each(?) AS name CROSS JOIN rollups"
            " ON (span, start, workspace, workflow) = (?, at.value, name.value, '')"
            " WHERE +outcome IN (SELECT value FROM json_each(?)) GROUP BY 1",
            orjson.dumps(starts).decode(),
            orjson.dumps(names).decode(),
            span,
            orjson.dumps(outcomes).decode(),
        )
        return Counter(dict(rows))

    def _ceilings_met(self, since: int) -> dict[str, dict[object, Json]]:
        met: dict[str, dict[object, Json]] = defaultdict(dict)
        chosen = f"workspace, body FROM notifications WHERE time > ? AND {_OF_A_CEILING} ORDER BY time"
        for workspace, body in self._rows(chosen, since):
            event = orjson.loads(body)
            latest = {key: event["data"].get(key) for key in ("ceiling", "kind", "limit")} | {"time": event["time"]}
            met[workspace][latest["ceiling"], latest["kind"]] = latest
        return met

    def _rows(self, selection: str, *values: object) -> list[Any]:
        return self._database.rows(f"SELECT {selection}", values)
