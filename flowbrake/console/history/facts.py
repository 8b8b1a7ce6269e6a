"""Keeps what holds now in a workspace, from the entries that state a change.

Beside Kafka each such entry comes twice, from the log and from the compacted topic, and either may be ahead. So a fact
gives way only to one that is at least as new, counting in any time by which the engine's clock was set back.
"""

import sqlite3

import orjson

from flowbrake.console.access import NO_WORKSPACE
from flowbrake.console.history import filed
from flowbrake.console.history.hosts import note_discard
from flowbrake.processors.model.port import Json


def apply(connection: sqlite3.Connection, workspace: str, event_type: str, time: int, data: Json) -> None:
    workflow, version = data.get("workflow"), data.get("version")
    set_back = data.get("clock_set_back")
    unshifted = time + set_back if isinstance(set_back, int) else time
    note_discard(connection, workspace, event_type, time, data)
    filed.note(connection, workspace, event_type, time, data)
    stated: Json
    match event_type:
        case "policy.changed":
            workflow, stated = "", {"policy": data.get("policy")}
        case "platform.changed" if workspace == NO_WORKSPACE:
            workflow, stated = "", {"platform": data.get("platform")}
        case "workspace.paused":
            stop = {"initiated_by": data.get("initiated_by"), "by_operator": data.get("by_operator") is True}
            workflow, stated = "", {"stop": stop}
        case "workspace.resumed":
            workflow, stated = "", {"stop": None}
        case "breaker.changed":
            workflow, stated = "", {"breaker": data.get("state")}
        case "workflow.published" if isinstance(workflow, str) and isinstance(version, int):
            stated = {"version": version}
            connection.execute(
                "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
                " time = excluded.time, author = excluded.author, definition = excluded.definition"
                " WHERE ? >= time",
                (
                    workspace,
                    workflow,
                    version,
                    time,
                    data.get("initiated_by"),
                    orjson.dumps(data.get("definition")),
                    unshifted,
                ),
            )
        case "workflow.deleted":
            stated = {"version": None, "pause": None, "caps": None, "learned": None}
        case "workflow.caps_learned":
            stated = {"learned": data.get("hourly_caps")}
        case "workflow.paused":
            also = {"also_by_command": True} if data.get("also_by_command") else {}
            stated = {"pause": {"reason": data.get("reason"), "detail": data.get("detail"), **also}}
        case "workflow.resumed":
            stated = {"pause": None}
        case _:
            return
    if not isinstance(workflow, str):
        return
    if "hourly_caps" in data and "learned" not in stated:
        stated["caps"] = data["hourly_caps"]
    connection.executemany(
        "INSERT INTO facts VALUES (?, ?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET time = excluded.time, value = excluded.value WHERE ? >= time",
        [(workspace, name, workflow, time, orjson.dumps(value).decode(), unshifted) for name, value in stated.items()],
    )
