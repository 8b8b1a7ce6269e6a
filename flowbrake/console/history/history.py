"""The history as its users hold it."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from flowbrake.console.history import name_index
from flowbrake.console.history.database import Database
from flowbrake.console.history.erasure.erasures import Erasures
from flowbrake.console.history.erasure.sieve import sieved
from flowbrake.console.history.fold import Fold, Record
from flowbrake.console.history.hosts import Hosts
from flowbrake.console.history.platform import read_platform
from flowbrake.console.history.retention import Retention
from flowbrake.console.history.tenants import Tenants
from flowbrake.console.history.workspace import Workspace
from flowbrake.processors.model.port import Json


class History:
    def __init__(self, path: Path) -> None:
        """Opens the file, or makes it. Raises `UnusableHistory`."""
        self._database = Database(path)
        self.tenants = Tenants(self._database)
        self._retention = Retention()
        self.hosts = Hosts(self._database)
        self.erasures = Erasures(self._database)

    def positions(self) -> dict[str, int]:
        """The next offset to read, for each source that has been folded."""
        return dict(self._database.rows("SELECT source, next FROM positions"))

    def fold(self, records: Iterable[Record], positions: Mapping[str, int] | None = None) -> set[str]:
        """Stores the records and their offsets in one synced transaction, and returns the workspaces with news.

        A record before its source's position has been folded already, and is passed over. `positions` sets sources'
        next offsets outright, for one that went on past its last record.
        """
        with self._database.writing() as connection:
            grown: set[str] = set()
            for part in sieved(connection, records):
                grown |= Fold(connection).apply(part, {})
            if positions:
                Fold(connection).apply([], positions)
            return grown

    def expire(self, before: int) -> bool:
        """Drops one bounded slice of what is older than `before`, and mends one of the index. True if there is more."""
        with self._database.writing() as connection:
            return self._retention.sweep(connection, before) | name_index.mend(connection)

    def index(self) -> bool:
        """Takes a slice of what has been folded into the search's index. True if there is more."""
        return name_index.extend(self._database)

    def of(self, workspace: str) -> Workspace:
        """All of a tenant's reading goes through this, so no query can reach another workspace."""
        return Workspace(self._database, workspace)

    def platform(self) -> Json:
        """For the operator alone: it names every tenant that has terms of its own."""
        return read_platform(self._database).document

    def defined_workspaces(self) -> list[str]:
        """For the operator alone: those that have a workflow or a policy."""
        defining = "name IN ('version', 'policy') AND value NOT IN ('null', '{}')"
        rows = self._database.rows(f"SELECT DISTINCT workspace FROM facts WHERE {defining}", ())
        return sorted(name for (name,) in rows)

    def close(self) -> None:
        self._database.close()
