"""The one Faust table. Its store is the data folder, and it is written only by the commit and from the changelog."""

from typing import TYPE_CHECKING, Any

import faust
from faust.stores import memory
from faust.tables import TableManager
from faust.types import TP
from mode import Service
from mode.utils.locks import Event

if TYPE_CHECKING:
    from flowbrake.streams.kafka.faust_app.app import App


class Store(memory.Store[bytes, bytes]):
    """Faust's RocksDB store is written before the commit, so after a crash it can hold what never happened."""

    app: "App"

    async def on_rebalance(self, assigned: set[TP], *_: Any, **__: Any) -> None:
        owned, followed = self.app.roles_in(assigned)
        await self.app.standbys.keep(followed, has_own_work=bool(owned))
        self.app.resources.folder.keep_open(owned | followed)


class Table(faust.Table[bytes, bytes]):
    def _new_store(self) -> Store:
        return Store("memory://", self.app, self)


class Recovery(Service):
    """Begins a tenure, which recovers each partition up to its barrier before that partition gets input.

    Faust's own can be skipped, waits 10 s for an offset that is a transaction marker, and logs a failed write to the
    store and goes on.
    """

    def __init__(self, app: "App", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.app = app
        self.completed = Event()

    def on_partitions_revoked(self, revoked: set[TP]) -> None:
        """Nothing is buffered here."""

    async def on_rebalance(self, assigned: set[TP], *_: Any) -> None:
        app = self.app
        app.flow_control.resume()
        app.consumer.resume_flow()
        await app.start_fetcher()
        owned, _followed = app.roles_in(assigned)
        app.begin_tenure(owned)
        app.on_rebalance_end()
        self.completed.set()


class Tables(TableManager):
    app: "App"
    _recovery: Any

    @property
    def recovery(self) -> Any:
        if self._recovery is None:
            self._recovery = Recovery(self.app, beacon=self.beacon, loop=self.loop)
        return self._recovery

    async def on_start(self) -> None:
        """As Faust's, without the second that it waits for more tables to be declared."""
        await self._update_channels()
        await self.recovery.start()
