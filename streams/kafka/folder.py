"""A worker's data folder: one RocksDB for each partition that it has owned or followed. Kafka can rebuild it all."""

import shutil
import time
from collections.abc import Collection
from pathlib import Path
from typing import Final

from flowbrake.state.rocks import RocksStore
from flowbrake.state.store import RESERVED, Store, StoreError
from flowbrake.streams.kafka import changelog, tuning

_INSTALLATION: Final = RESERVED + b"installation"
_DISCARDED: Final = "discarded"


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        # This small store is held open as the folder's lock, and carries its format.
        self._identity = RocksStore(path / "identity")
        self._stores: dict[int, RocksStore] = {}
        self._unowned_since: dict[Path, float] = {}
        self._closed_at: dict[Path, int] = {}  # positions, so that a rebalance needn't open those stores
        shutil.rmtree(path / _DISCARDED, ignore_errors=True)

    def bind(self, cluster: str, prefix: str) -> None:
        """Refuse the folder of another installation, which a mistyped flag would otherwise wipe."""
        wanted = f"the prefix {prefix!r} on the cluster {cluster}".encode()
        found = self._identity.get(_INSTALLATION)
        if found is None:
            self._identity.write({_INSTALLATION: wanted}, sync=True)
        elif found != wanted:
            raise StoreError(
                f"The data folder {self.path} belongs to {found.decode()}, not to {wanted.decode()}: "
                "give this worker an empty folder."
            )

    def open(self, partition: int) -> Store:
        if partition not in self._stores:
            # What a crash loses of it, the changelog has.
            self._stores[partition] = RocksStore(self._path_of(partition), journal=False)
        return self._stores[partition]

    def positions(self) -> dict[int, int]:
        """How far into the changelog each store is, also those that aren't open."""
        found = {}
        for folder in self.path.glob("partition-*"):
            if (number := folder.name.removeprefix("partition-")).isdecimal():
                found[int(number)] = self._position_of(int(number))
        return found

    def _position_of(self, partition: int) -> int:
        if partition in self._stores:
            return changelog.position(self._stores[partition])
        if self._path_of(partition) not in self._closed_at:
            self.open(partition)
            self.put_aside(partition)
        return self._closed_at[self._path_of(partition)]

    def emptied(self, partition: int) -> Store:
        self._stores.pop(partition).close()
        self._discard(self._path_of(partition))
        return self.open(partition)

    def discard_others(self, owned: Collection[int]) -> None:
        """Once they have been another worker's for long, since an erasure there doesn't reach them here."""
        now = time.monotonic()
        others = set(self.path.glob("partition-*")) - {self._path_of(each) for each in (*owned, *self._stores)}
        self._unowned_since = {folder: self._unowned_since.get(folder, now) for folder in others}
        for folder, since in self._unowned_since.items():
            if now - since >= tuning.UNOWNED_KEPT_SECONDS:
                self._discard(folder)

    def _discard(self, folder: Path) -> None:
        # Moved aside first, since a half-deleted store couldn't be opened.
        discarded = self.path / _DISCARDED
        try:
            shutil.rmtree(discarded, ignore_errors=True)
            shutil.rmtree(folder.rename(discarded))
        except OSError as error:
            raise StoreError(f"The data folder {self.path} can't be written: {error}") from error

    def keep_open(self, partitions: Collection[int]) -> None:
        """The others stay on disk for a while, in case they come back."""
        for partition in self._stores.keys() - set(partitions):
            self.put_aside(partition)

    def put_aside(self, partition: int) -> None:
        store = self._stores.pop(partition)
        self._closed_at[self._path_of(partition)] = changelog.position(store)
        store.close()

    def close(self) -> None:
        self.keep_open(())
        self._identity.close()

    def _path_of(self, partition: int) -> Path:
        return self.path / f"partition-{partition}"
