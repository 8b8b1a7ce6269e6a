"""The platform, as the engine last stated it."""

from functools import lru_cache

import orjson

from flowbrake.console.access import NO_WORKSPACE
from flowbrake.console.history.database import Database
from flowbrake.processors.definitions.platform import Platform
from flowbrake.processors.language import LANGUAGE


def read_platform(database: Database) -> Platform:
    rows = database.rows("SELECT value FROM facts WHERE workspace = ? AND name = 'platform'", (NO_WORKSPACE,))
    return _compile(rows[0][0] if rows else "null")


@lru_cache(maxsize=1)
def _compile(stored: str) -> Platform:
    return Platform(LANGUAGE, orjson.loads(stored) or {}, is_stored=True)
