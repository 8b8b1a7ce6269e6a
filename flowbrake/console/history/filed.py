"""Which workflows and policies a file has set, and so will set again. It is kept as the fact `filed`, for good."""

import sqlite3
from typing import Final, NamedTuple

import orjson

from flowbrake.console.history.database import Database
from flowbrake.processors.model.port import Json

_COMMANDS: Final = {"system": "serve", "system:serve": "serve", "user:cli": "publish"}
_APPLY_SOURCE: Final = "system:apply"
_APPLY_ID: Final = "apply-"
_KEEP_LATER: Final = (
    "ON CONFLICT DO UPDATE SET time = excluded.time, value = excluded.value WHERE excluded.time >= time"
)


class Filed(NamedTuple):
    command: str
    is_latest: bool
    """Or someone has changed it since."""


def note(connection: sqlite3.Connection, workspace: str, event_type: str, time: int, data: Json) -> None:
    source = str(data.get("initiated_by"))
    workflow = "" if event_type == "policy.changed" else str(data.get("workflow"))
    if event_type in ("workflow.published", "policy.changed", "workflow.deleted"):
        if source in _COMMANDS or source.startswith(_APPLY_SOURCE):
            value = orjson.dumps(None if event_type == "workflow.deleted" else source).decode()
            query = f"INSERT INTO facts VALUES (?, 'filed', ?, ?, ?) {_KEEP_LATER}"
            connection.execute(query, (workspace, workflow, time, value))
    elif event_type == "command.accepted" and str(data.get("command")).startswith(_APPLY_ID):
        # Over HTTP the source is the token's. Only the answer tells, and what it changed has the answer's time.
        connection.execute(
            "INSERT INTO facts SELECT workspace, 'filed', workflow, time, iif(value = 'null', value, ?) FROM facts"
            f" WHERE workspace = ? AND name = ? AND time = ? {_KEEP_LATER}",
            (
                f'"{_APPLY_SOURCE}"',
                workspace,
                "policy" if data.get("command_type") == "policy.set" else "version",
                time,
            ),
        )


def read_filed(database: Database, workspace: str, workflow: str) -> Filed | None:
    """Of the policy, where `workflow` is empty."""
    rows = database.rows(
        "SELECT f.value, f.time >= now.time FROM facts AS f JOIN facts AS now USING (workspace, workflow)"
        " WHERE workspace = ? AND workflow = ? AND f.name = 'filed' AND f.value != 'null' AND now.name = ?",
        (workspace, workflow, "version" if workflow else "policy"),
    )
    return Filed(f"flowbrake {_COMMANDS.get(orjson.loads(rows[0][0]), 'apply')}", bool(rows[0][1])) if rows else None
