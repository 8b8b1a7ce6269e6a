"""The workspaces of a partition that are in memory, with their definitions compiled."""

from flowbrake.processors.definitions.spare_memory import Loan
from flowbrake.processors.model.limits import DEFINITION_CACHE_BYTES, HEAVY_WORKSPACE_BYTES, HEAVY_WORKSPACE_IDLE
from flowbrake.processors.workspaces.partition import Partition
from flowbrake.processors.workspaces.workspace import TWIN_MARK, Workspace


class Residents:
    def __init__(self, partition: Partition) -> None:
        self._partition = partition
        self.loaded: dict[str, Workspace] = {}
        self.has_grown = False
        self._next_look = 0
        self._loan = Loan()

    def get(self, name: str) -> Workspace:
        """By its id or, for a twin, its name in the agenda."""
        ws = self.loaded.get(name)
        if ws is None:
            if name.startswith(TWIN_MARK):
                return self.get(name.removeprefix(TWIN_MARK)).twin
            ws = self.loaded[name] = Workspace(self._partition, name)
            self.has_grown = True
        return ws

    def if_loaded(self, name: str) -> Workspace | None:
        ws = self.loaded.get(name.removeprefix(TWIN_MARK))
        return ws.loaded_twin if ws is not None and name.startswith(TWIN_MARK) else ws

    def trim(self) -> None:
        """Only at a savepoint, when the store or the overlay has all that they hold.

        A heavy workspace is outside the limit, and stays while it is in use: each load of it stalls its neighbours.
        """
        if not self.has_grown and self._partition.clock < self._next_look:
            return
        self.has_grown, self._next_look = False, self._partition.clock + HEAVY_WORKSPACE_IDLE
        light = [ws for ws in self.loaded.values() if ws.memory_with_twin < HEAVY_WORKSPACE_BYTES]
        wanted = sum(ws.memory_with_twin for ws in light) - DEFINITION_CACHE_BYTES
        excess = wanted - self._loan.renew(wanted)
        for ws in sorted(light, key=lambda ws: ws.now) if excess > 0 else []:
            if excess <= 0:
                break
            excess -= self.loaded.pop(ws.id).memory_with_twin
        unused_since = self._partition.clock - HEAVY_WORKSPACE_IDLE
        for ws in [ws for ws in self.loaded.values() if ws.memory_with_twin >= HEAVY_WORKSPACE_BYTES]:
            if ws.now < unused_since and not ws.ledger.queues:
                del self.loaded[ws.id]
