"""An engine, its store, and the commit that joins them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from flowbrake.processors.engine import Engine
from flowbrake.processors.model.port import Json, Output
from flowbrake.state.rocks import RocksStore
from flowbrake.state.store import Store, StoreError
from flowbrake.streams.batching import BATCH_UNITS
from flowbrake.streams.embedded.outbox import Outbox
from flowbrake.streams.in_hand import InHand
from flowbrake.streams.naming import NOTHING, Condemned

Deliver = Callable[[int, list[Output]], None]
"""Takes the sequence number of a batch's first output, and its outputs. If it raises, they count as not delivered."""

ENGINE_FOLDER: Final = "engine"
BATCH_BYTES: Final = 8 << 20  # of input, or of output


class Runtime:
    """With `durable=False` nothing is meant to outlive the process, so there is no outbox and no sync."""

    def __init__(
        self,
        store: Store,
        deliver: Deliver,
        *,
        durable: bool,
        in_hand: InHand | None = None,
        condemned: Condemned = NOTHING,
    ) -> None:
        self.in_hand, self.condemned = in_hand or InHand(), condemned
        self.engine = Engine(store)
        self.engine.oversee(self.in_hand.work_on, condemned.work)
        self.durable = durable
        self._store = store
        self._deliver = deliver
        self._outbox = Outbox(store)
        self._delivered = 0

    def redeliver(self) -> None:
        """Hands over what an earlier process committed and may not have delivered. Call it before any commit."""
        for first, outputs in self._outbox.undelivered():
            self._deliver(first, outputs)
            self._outbox.remove(first)
        self._purge()

    def install(self, workspace: Json, at: int) -> None:
        self.engine.install(workspace["workspace"], workspace.get("policy"), workspace.get("workflows") or [], at)

    @property
    def batch_is_full(self) -> bool:
        engine = self.engine
        return engine.excess >= BATCH_UNITS or engine.output_bytes >= BATCH_BYTES or engine.input_bytes >= BATCH_BYTES

    def commit(self) -> None:
        """Makes all that was decided so far durable, and only then lets its outputs go."""
        batch = self.engine.seal()
        if self.durable:
            first, outbox_rows = self._outbox.add(batch.outputs)
            self._store.write({**batch.changes, **outbox_rows}, sync=True)
        else:
            first = self._delivered + 1
            self._delivered += len(batch.outputs)
            self._store.write(batch.changes)
        self.engine.written(batch)
        if batch.outputs:
            self._deliver(first, batch.outputs)
            if self.durable:
                self._outbox.remove(first)
        self._purge()

    def _purge(self) -> None:
        """Only once the outbox is empty, since that has outputs from before the erasure."""
        if self.engine.erasures:
            self._store.purge(self.engine.erasures)


@contextmanager
def open_runtime(data: Path | None, deliver: Deliver, condemned: Condemned = NOTHING) -> Iterator[Runtime]:
    """On the data folder or, with none, on a temporary one: state that outgrows memory goes to disk either way."""
    with ExitStack() as stack:
        folder = data or Path(stack.enter_context(TemporaryDirectory(prefix="flowbrake-")))
        store = RocksStore(folder / ENGINE_FOLDER, journal=data is not None)
        stack.callback(_close, store)
        yield Runtime(store, deliver, durable=data is not None, in_hand=InHand(data), condemned=condemned)


def _close(store: RocksStore) -> None:
    store.finish_purge()
    # Each commit was synced, so nothing rides on this; and after a failed write it would hide that first error.
    with suppress(StoreError):
        store.close()
