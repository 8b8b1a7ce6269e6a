"""What every store promises, and the version of what is kept in one."""

from collections.abc import Iterator, Mapping
from typing import Final, Protocol

from flowbrake.state.pack_index import PackIndex

FORMAT_VERSION: Final = 2

# Keys that begin with this byte belong to the store and its runtime (offsets, an outbox), never to the engine.
RESERVED: Final = b"\x00"
FORMAT_KEY: Final = RESERVED + b"format"

Changes = Mapping[bytes, bytes | None]
"""Rows to write; None deletes."""


class StoreError(Exception):
    """A store can't be opened, read or written. The message is one sentence for an operator."""


class Store(Protocol):
    @property
    def pack_index(self) -> PackIndex:
        """Which `write` keeps up to date."""

    def get(self, key: bytes) -> bytes | None: ...

    def scan(self, start: bytes, end: bytes) -> Iterator[tuple[bytes, bytes]]:
        """The rows with `start <= key < end`, in order. Don't write while reading them."""

    def write(self, changes: Changes, *, sync: bool = False) -> None:
        """All of the changes or none. With `sync`, they outlive a power cut."""

    def purge(self, erasures: int) -> None:
        """Soon rids its files of every deleted row, unless it has done so since the count of erasures was this."""

    def close(self) -> None: ...


def require_readable(version: int, holder: str) -> None:
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{holder} has format {version}, and this Flowbrake reads up to format {FORMAT_VERSION}: upgrade Flowbrake."
        )
