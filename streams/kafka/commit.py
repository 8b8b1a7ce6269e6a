"""The commit of one batch: all that it caused reaches Kafka, or none of it."""

import asyncio
from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import NamedTuple, Protocol

from flowbrake.processors.model.port import Batch, Headers
from flowbrake.state.store import Store
from flowbrake.streams.kafka.changelog import CHECKPOINT, CHECKPOINT_OFFSET
from flowbrake.streams.kafka.topics import CHANGELOG

Message = tuple[bytes, bytes | None, Headers]
"""(key, value, headers)."""


class Log(Protocol):
    """One partition's transactional producer. Topics go by their names in topics.yaml."""

    async def begin(self) -> None: ...

    async def send(self, topic: str, partition: int, messages: Iterable[Message]) -> int:
        """Returns the first message's offset once the broker has them all, in order. There is at least one."""

    async def send_offsets(self, offsets: Mapping[str, int]) -> None: ...

    async def commit(self) -> None: ...


class Decided(NamedTuple):
    """Step 1, `Partition.decide`, gives this. Nothing has left the process or reached the store yet."""

    partition: int
    batch: Batch
    messages: Mapping[tuple[str, int], list[Message]]
    """The batch's outputs, facts and strays, by topic and partition."""
    offsets: Mapping[str, int]
    """Of the sources that moved."""
    checkpoint: bytes
    inputs: Mapping[str, int]
    """How many it took from each lane."""
    size: int
    """The bytes of its inputs and outputs."""


async def commit(decided: Decided, log: Log, store: Store) -> None:
    """After any error the caller must drop the partition: only a recovery can tell whether step 4 happened."""
    rows = {CHECKPOINT: decided.checkpoint, **decided.batch.changes}

    # 2. In one transaction, send the changed rows, the outputs and the input offsets.
    await log.begin()
    changes = log.send(CHANGELOG, decided.partition, zip(rows, rows.values(), repeat([])))
    outputs = [log.send(topic, partition, messages) for (topic, partition), messages in decided.messages.items()]
    sends = asyncio.gather(changes, asyncio.gather(*outputs), log.send_offsets(decided.offsets))

    # 3. Wait for every send. aiokafka would commit past one that failed.
    checkpoint_offset, _, _ = await sends

    # 4. Commit.
    await log.commit()

    # 5. Write the rows with their place in the changelog, so the store never holds what Kafka hasn't committed.
    store.write({**rows, CHECKPOINT_OFFSET: b"%d" % checkpoint_offset})
