"""What a partition's changelog holds beside the engine's rows, and how a store is brought up to date from it.

- A *checkpoint* opens every transaction. It holds the input offsets that go with the rows, so that state and position
  can't part, and outlive the consumer group's offsets, which expire. It also has the topics' ids, since an
  offset means nothing in another topic of the same name.
- A *barrier* is committed by each new owner. It marks where recovery ends, and names the format that the owner writes.

A store remembers the checkpoint of the last transaction that it has whole, and that record's offset. All checkpoints
have one key, and each comes before its transaction's rows. So compaction removes a store's checkpoint before it can
remove any tombstone that the store lacks, and one test covers a stale store, a re-created topic and a restored cluster
alike: is that very record still at that offset?
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Final

import orjson

from flowbrake.state.store import RESERVED, Store, StoreError, require_readable
from flowbrake.streams.kafka.connection import KafkaUnusable
from flowbrake.streams.kafka.records import Fetched
from flowbrake.streams.kafka.topics import CHANGELOG
from flowbrake.streams.kafka.wire.batches import Record

CHECKPOINT: Final = RESERVED + b"checkpoint"
CHECKPOINT_OFFSET: Final = RESERVED + b"checkpoint-offset"  # only in the store
# Each format has a key of its own, so that an older worker's barrier can't compact a newer one's away.
_BARRIERS: Final = RESERVED + b"barrier/"

Read = Callable[[int], Awaitable[Fetched]]
"""Fetches the changelog's partition from an offset on."""


class NewerFormat(StoreError):
    """A later release has owned the partition."""


def barrier_of(format: int) -> tuple[bytes, bytes]:
    """Its key and value. Once it is committed, no worker that reads only an earlier format recovers the partition."""
    return _BARRIERS + b"%d" % format, b"%d" % format


def checkpoint(owner: str, partitions: int, offsets: Mapping[str, int], ids: Mapping[str, str] | None = None) -> bytes:
    """`owner` is new with every claim, so that no other log holds the same bytes. Topic names have no prefix."""
    return orjson.dumps({"owner": owner, "partitions": partitions, "offsets": offsets, **({"ids": ids} if ids else {})})


def position(store: Store) -> int:
    """Where in the changelog this store goes on from."""
    return int(store.get(CHECKPOINT_OFFSET) or 0)


def input_offsets(store: Store) -> dict[str, int]:
    stored = store.get(CHECKPOINT)
    return orjson.loads(stored)["offsets"] if stored else {}


def re_created(store: Store, ids: Mapping[str, str]) -> set[str]:
    """The topics that are not those in which the store's offsets were reached.

    Where the changelog is another too, all are a copy that kept its offsets. An id that is unknown proves nothing.
    """
    before = orjson.loads(store.get(CHECKPOINT) or b"{}").get("ids", {})
    changed = {name for name, now in ids.items() if now and before.get(name) and before[name] != now}
    return set() if CHANGELOG in changed else changed


def require_same_partitions(store: Store, partitions: int) -> None:
    stored = store.get(CHECKPOINT)
    if stored and (before := orjson.loads(stored)["partitions"]) != partitions:
        raise KafkaUnusable(
            f"The topics have {partitions} partitions and their state was written with {before}, which parts "
            "workspaces from their state: the count can't change, so use a new --prefix."
        )


async def continues(store: Store, read: Read, barrier: int) -> bool:
    """Whether the changelog still has every change that this store lacks. If not, recover into an empty one."""
    offset = store.get(CHECKPOINT_OFFSET)
    if offset is None or int(offset) > barrier:
        return False
    batches = (await read(int(offset))).batches
    first = [(record.offset, record.value) for batch in batches[:1] for record in batch.records()[:1]]
    return first == [(int(offset), store.get(CHECKPOINT))]


def _marks_of(record: Record) -> dict[bytes, bytes | None]:
    return {CHECKPOINT: record.value, CHECKPOINT_OFFSET: b"%d" % record.offset} if record.key == CHECKPOINT else {}


class Replay:
    """Writes a changelog's committed records to a store, in order from `position` on."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._opened: dict[bytes, bytes | None] = {}  # the checkpoint of a transaction whose rows may still be coming
        self._first = position(store)
        self._known = self._first if store.get(CHECKPOINT_OFFSET) else None  # the next offset, if the store may have it

    def apply(self, records: Sequence[Record]) -> bool:
        """Whether a transaction begins among them, which makes the one before whole."""
        records = self._without_known(records)
        rows = {record.key or b"": record.value for record in records}
        own = [key for key in rows if key.startswith(RESERVED)]
        for key in own:
            if key.startswith(_BARRIERS):
                _require_readable(int(rows[key] or 0))
            del rows[key]
        for record in records if own else ():
            if record.key in own:
                rows.update(self._opened)
                self._opened = _marks_of(record)
        self._store.write(rows)
        return bool(own)

    def _without_known(self, records: Sequence[Record]) -> Sequence[Record]:
        """Skips the store's last transaction, whose tombstones would put erased names back into purged files."""
        for index, record in enumerate(records):
            if record.offset != self._known or (record.offset > self._first and (record.key or b"")[:1] == RESERVED):
                self._known = None
                return records[index:]
            self._known = record.offset + 1
        return ()

    def end_transaction(self) -> None:
        """At the end of what is committed. The checkpoint before would be compacted away, even in an idle partition."""
        if self._opened:
            self._store.write(self._opened)
            self._opened = {}


def _require_readable(version: int) -> None:
    try:
        require_readable(version, "The changelog")
    except StoreError as error:
        raise NewerFormat(str(error)) from None


async def recover(store: Store, read: Read, barrier: int) -> int:
    """Apply the changelog up to the barrier at that offset, and count the records. It may be cut short and rerun."""
    replay, offset, count = Replay(store), position(store), 0
    while offset <= barrier:
        fetched = await read(offset)
        for batch in fetched.batches:
            records = batch.records()
            replay.apply(records)
            count += len(records)
        offset = fetched.next_offset
    return count
