"""A worker's data folder: one RocksDB for each partition that it has owned. All of it can be rebuilt from Kafka."""

import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Final

from flowbrake.state.rocks import RocksStore
from flowbrake.state.store import RESERVED, Store, StoreError

_INSTALLATION: Final = RESERVED + b"installation"


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        # This small store is held open as the folder's lock, and carries its format.
        self._identity = RocksStore(path / "identity")
        self._stores: dict[int, RocksStore] = {}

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

    def emptied(self, partition: int) -> Store:
        self._stores.pop(partition).close()
        # Moved aside first, since a half-deleted store couldn't be opened.
        discarded = self.path / "discarded"
        try:
            shutil.rmtree(discarded, ignore_errors=True)
            shutil.rmtree(self._path_of(partition).rename(discarded))
        except OSError as error:
            raise StoreError(f"The data folder {self.path} can't be written: {error}") from error
        return self.open(partition)

    def keep_open(self, partitions: Collection[int]) -> None:
        """The others stay on disk, in case they come back."""
        for partition in self._stores.keys() - set(partitions):
            self._stores.pop(partition).close()

    def close(self) -> None:
        self.keep_open(())
        self._identity.close()

    def _path_of(self, partition: int) -> Path:
        return self.path / f"partition-{partition}"
