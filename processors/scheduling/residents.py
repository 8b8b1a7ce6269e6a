"""The workspaces of a partition that are in memory, with their definitions compiled."""

from flowbrake.processors.model.limits import DEFINITION_CACHE_BYTES
from flowbrake.processors.workspaces.partition import Partition
from flowbrake.processors.workspaces.workspace import Workspace


class Residents:
    def __init__(self, partition: Partition) -> None:
        self._partition = partition
        self.loaded: dict[str, Workspace] = {}
        self.has_grown = False

    def get(self, id: str) -> Workspace:
        ws = self.loaded.get(id)
        if ws is None:
            ws = self.loaded[id] = Workspace(self._partition, id)
            self.has_grown = True
        return ws

    def trim(self) -> None:
        """Only at a savepoint, when the store or the overlay has all that they hold."""
        if self.has_grown:
            self.has_grown = False
            excess = sum(ws.memory for ws in self.loaded.values()) - DEFINITION_CACHE_BYTES
            while excess > 0 and len(self.loaded) > 1:
                excess -= self.loaded.pop(next(iter(self.loaded))).memory
