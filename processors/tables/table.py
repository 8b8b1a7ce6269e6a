"""The kinds of table. Nothing else in the engine touches the overlay's rows.

A row is plain JSON, whether it was just written or has been read back, so nothing depends on where a batch ended. A
`TypedDict` describes a mapping, and a `NamedTuple` an array. A row that is changed in place must be written again.
"""

from collections.abc import Callable
from typing import Any, Final, Generic, TypeVar, cast

from flowbrake.processors.tables.expiry import SUMMARIES_LETTER, Expiry
from flowbrake.processors.tables.minutes import EXPIRES, INDEX_LETTER, Minutes
from flowbrake.processors.tables.naming import Naming
from flowbrake.processors.tables.packs import FILLING_LETTER, PACKS_LETTER, Packs
from flowbrake.state.overlay import Overlay
from flowbrake.state.pack_index import DIGESTS_LETTER

Row = TypeVar("Row")
Value = TypeVar("Value")

TABLES: Final[dict[str, object]] = {
    INDEX_LETTER: Minutes,
    SUMMARIES_LETTER: Expiry,
    **dict.fromkeys((PACKS_LETTER, DIGESTS_LETTER, FILLING_LETTER), Packs),
}
"""By their letters. A letter is part of the stored format, so it is never changed or used again."""
NAMINGS: Final[dict[str, Naming]] = {}
"""Of the tables whose keys name a record or a party, but for the rows that go when their execution does."""


class Owner:
    """A partition or a workspace, as the holder of rows."""

    def __init__(self, overlay: Overlay, expiry: Expiry, scope: str) -> None:
        self.overlay = overlay
        self.expiry = expiry
        self.packs = expiry.packs
        self.scope = scope

    def delete_row(self, key: str) -> None:
        """For a key that was stored, of whichever table."""
        if isinstance(TABLES[key[0]], PackedTable):
            self.packs.forget(key)
        self.overlay.delete(key)

    def scan_rows(self, prefix: str, limit: int, start: str) -> list[str]:
        """For a prefix that was stored, of whichever `OrderedTable`."""
        if not isinstance(TABLES[prefix[0]], OrderedTable):
            raise TypeError(f"the table {prefix[0]!r} isn't ordered, so a scan would miss its newest rows")
        return self.overlay.scan(prefix, limit, start)

    def scan_any_rows(self, prefix: str, limit: int, after: str = "") -> list[str]:
        """Of any table, and so far slower than `scan_rows`. `after` is a whole key."""
        return self.overlay.scan_unordered(prefix, limit, after)


class Table(Generic[Row]):
    """Rows that are found by their key alone. For an array, `record` is the `NamedTuple` that names its fields."""

    def __init__(self, letter: str, record: Callable[..., Row] | None = None, names: Naming | None = None) -> None:
        if len(letter) != 1 or not letter.isascii() or not letter.isalnum() or letter in TABLES:
            raise ValueError(f"{letter!r} can't name a table: it takes a letter that is not among {sorted(TABLES)}")
        TABLES[letter] = self
        if names is not None:
            NAMINGS[letter] = names
        self.letter = letter
        self._record = record

    def key(self, scope: str, rest: str = "") -> str:
        return f"{self.letter}{scope}{rest}"

    def get(self, owner: Owner, key: str) -> Row | None:
        row = owner.overlay.get(key)
        return cast("Row | None", row if row is None or self._record is None else self._record(*row))

    def require(self, owner: Owner, key: str) -> Row:
        """For a row that another one points to."""
        row = self.get(owner, key)
        if row is None:
            raise KeyError(key)
        return row

    def put(self, owner: Owner, key: str, row: Row) -> None:
        owner.overlay.put(key, self._plain(row))

    def delete(self, owner: Owner, key: str) -> None:
        owner.overlay.delete(key)

    def _plain(self, row: Any) -> Any:
        return row if self._record is None else list(row)


class OrderedTable(Table[Row]):
    """The only kind that can be scanned, and a scan finds a row however it was written."""

    def put(self, owner: Owner, key: str, row: Row) -> None:
        owner.overlay.put_in_order(key, self._plain(row))

    def add(self, owner: Owner, key: str, row: Row) -> None:
        """As `put`, for a row that is known to be new. If its batch also deletes it, it is never stored."""
        owner.overlay.insert(key, self._plain(row))

    def scan(self, owner: Owner, prefix: str, limit: int, start: str = "") -> list[str]:
        """The first `limit` keys that have this prefix, from `prefix + start` on."""
        return owner.scan_rows(prefix, limit, start)


class ExpiringTable(Table[Row]):
    """Mappings that are swept away once nobody needs them. `get` also gives one whose time is up."""

    def __init__(self, letter: str, names: Naming | None = None) -> None:
        super().__init__(letter, None, names)

    def live(self, owner: Owner, key: str, at: int) -> Row | None:
        """The row, unless its time is up at that moment."""
        row = self.get(owner, key)
        until = None if row is None else self.kept_until(row)
        return row if until is None or at < until else None

    def edit(self, owner: Owner, key: str) -> Row:
        """The row as it is stored, or an empty one, to change and `keep`."""
        row = self.get(owner, key)
        return cast("Row", {}) if row is None else row

    def keep(self, owner: Owner, key: str, row: Row, until: int) -> None:
        """Stores the row until then at least."""
        owner.expiry.keep(key, cast("Any", row), until)

    def pin(self, owner: Owner, key: str, row: Row) -> None:
        """Stores the row until it is deleted, or `keep` gives it a time again."""
        cast("Any", row).pop(EXPIRES, None)
        self.put(owner, key, row)

    def delete(self, owner: Owner, key: str) -> None:
        owner.overlay.delete_unordered(key)

    def kept_until(self, row: Row) -> int | None:
        until: int | None = cast("dict[str, Any]", row).get(EXPIRES)
        return until

    def renewed(self, old: Row, new: Row) -> Row:
        """`new`, to be stored in the place of `old`, which the sweep already knows of."""
        if (until := self.kept_until(old)) is not None:
            cast("Any", new)[EXPIRES] = until
        return new


class PackedTable(ExpiringTable[Row]):
    """For rows that are mostly written once. They then cost a fraction, and one that changes costs a little more.

    No scan finds them, and no row may be held on to past the piece of work in hand.
    """

    def get(self, owner: Owner, key: str) -> Row | None:
        return cast("Row | None", owner.packs.get(key))

    def keep(self, owner: Owner, key: str, row: Row, until: int) -> None:
        fields = cast("dict[str, Any]", row)
        expires: int | None = fields.get(EXPIRES)
        if expires is None:
            if owner.packs.get(key) is not None:  # it is replaced, perhaps by a row that ends sooner
                owner.packs.forget(key)
                owner.expiry.keep(key, fields, until)
                return
            fields[EXPIRES] = until
        elif until > expires:
            fields[EXPIRES] = until
        owner.packs.put(key, fields)

    def put(self, owner: Owner, key: str, row: Row) -> None:
        if self.kept_until(row) is None:
            owner.packs.forget(key)
            owner.overlay.put(key, row)
        else:
            owner.packs.put(key, cast("dict[str, Any]", row))

    def delete(self, owner: Owner, key: str) -> None:
        owner.packs.forget(key)
        owner.overlay.delete_unordered(key)


class Field(Generic[Value]):
    """One owner's part of a row that several share, since one read is cheaper than many."""

    def __init__(self, name: str) -> None:
        self.name = name

    def get(self, row: dict[str, Any]) -> Value | None:
        return row.get(self.name)

    def set(self, row: dict[str, Any], value: Value) -> None:
        row[self.name] = value
