"""The platform, as the engine last stated it."""

import orjson

from flowbrake.console.access import NO_WORKSPACE
from flowbrake.console.history.database import Database
from flowbrake.processors.model.port import Json


def read_platform(database: Database) -> Json:
    rows = database.rows("SELECT value FROM facts WHERE workspace = ? AND name = 'platform'", (NO_WORKSPACE,))
    return (rows and orjson.loads(rows[0][0])) or {}
