"""What remains to be done about a history's erasures, for whoever drives that."""

from collections.abc import Iterator, Mapping
from typing import Final

from flowbrake.console.history import name_index
from flowbrake.console.history.database import Database
from flowbrake.console.history.erasure.blanking import blank_pages
from flowbrake.console.history.erasure.sweep import Sweep, next_sweep

PAGES_AT_ONCE: Final = 4096
"""64 MiB, during which nothing is folded."""


class Erasures:
    def __init__(self, database: Database) -> None:
        self._database = database

    def latest_unswept(self, workspace: str, up_to: int | None = None) -> int | None:
        """The number of a mark whose rows may still be read."""
        query = "SELECT max(id) FROM marks WHERE NOT is_swept AND +workspace = ? AND id <= coalesce(?, id)"
        latest: int | None = self._database.rows(query, (workspace, up_to))[0][0]
        return latest

    def next_sweep(self, names: Mapping[str, str]) -> Sweep | None:
        return next_sweep(self._database, names)

    def unblanked(self) -> int | None:
        """The number of the last sweep whose rows may still be in the file."""
        latest: int | None = self._database.rows("SELECT max(id) FROM unblanked")[0][0]
        return latest

    def blank(self) -> Iterator[bool]:
        """Does the work in slices. Yields False where a long reader is in the way, and the slice is tried again."""
        is_stale = True
        while is_stale:
            with self._database.writing() as connection:
                is_stale = name_index.mend(connection)
            yield True
        first, has_more = 1, True
        while has_more:
            with self._database.at_rest() as file:
                if file is not None:
                    has_more = blank_pages(file, first, PAGES_AT_ONCE)
                    first += PAGES_AT_ONCE
            yield file is not None

    def note_blanked(self, up_to: int) -> None:
        with self._database.writing() as connection:
            connection.execute("DELETE FROM unblanked WHERE id <= ?", (up_to,))
