"""What a host reads, of one workspace or of all: steps, and the pauses that it should heed."""

import sqlite3
from typing import Final

from flowbrake.console.history.database import Database
from flowbrake.console.history.erasure.marks import WHOLE_WORKSPACE
from flowbrake.console.history.log import Page, read_page
from flowbrake.processors.model.clock import format_time
from flowbrake.processors.model.port import Json

# The first term is that of the index `facts_for_hosts`. What an hourly cap let through is honest work, and goes on.
_FOR_HOSTS: Final = "name IN ('stop', 'pause', 'discarded') AND value != 'null'"
_BY_COMMAND: Final = "(json_extract(value, '$.reason') = 'paused' OR json_extract(value, '$.also_by_command'))"
_HEEDED: Final = f"(name = 'stop' OR (name = 'pause' AND {_BY_COMMAND}))"
_WAS_PAUSED: Final = (
    f"SELECT 1 FROM facts WHERE workspace = ? AND workflow IN (?, ?) AND time <= ? AND {_FOR_HOSTS} AND {_HEEDED}"
)
# A deletion ends a pause at once, and removes the steps a little later. Until then they must still wait.
_STANDING: Final = f"""
    SELECT workspace, workflow, name != 'discarded' AS paused, iif(name = 'discarded', time, NULL) AS discarded
    FROM facts INDEXED BY facts_for_hosts
    WHERE {_FOR_HOSTS} AND ({_HEEDED} OR (name = 'discarded' AND time > (SELECT min(time) FROM steps)))
    UNION ALL SELECT workspace, '', 1, NULL FROM marks WHERE NOT is_swept AND role = '{WHOLE_WORKSPACE}'
"""


def note_discard(connection: sqlite3.Connection, workspace: str, event_type: str, time: int, data: Json) -> None:
    """Before the entry is applied. A pause that ends in a discard or a deletion takes the steps that it kept back."""
    is_resume = event_type in ("workspace.resumed", "workflow.resumed")
    if not (event_type == "workflow.deleted" or (is_resume and data.get("held") == "discard")):
        return
    workflow = data.get("workflow", "")
    scopes = (workflow, workflow if is_resume else "")
    # Only a paused workspace is resumed, so that counts also where compaction has removed the pause.
    if not workflow or connection.execute(_WAS_PAUSED, (workspace, *scopes, time)).fetchone():
        connection.execute(
            "INSERT INTO facts VALUES (?, 'discarded', ?, ?, 'true')"
            " ON CONFLICT DO UPDATE SET time = max(time, excluded.time)",
            (workspace, workflow, time),
        )


class Hosts:
    """A `workspace` of None stands for all, and is only for a token that covers them."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def latest(self) -> int:
        """The cursor after everything so far."""
        return int(self._database.rows("SELECT last FROM counter")[0][0])

    def all_steps(self, *, after: int, limit: int) -> Page:
        selection = "SELECT seq FROM steps WHERE seq > ? ORDER BY seq LIMIT ?"
        return read_page(self._database, "steps", selection, [after, limit], after)

    def pauses(self, workspace: str | None) -> list[Json]:
        only = "" if workspace is None else "WHERE workspace = ?"
        rows = self._database.rows(
            f"SELECT workspace, workflow, max(paused), max(discarded) FROM ({_STANDING}) {only} GROUP BY 1, 2"
            " ORDER BY 1, 2",
            () if workspace is None else (workspace,),
        )
        return [
            {
                "workspace": name,
                "workflow": workflow or None,
                "paused": bool(paused),
                "discarded_before": None if discarded is None else format_time(discarded),
            }
            for name, workflow, paused, discarded in rows
        ]
