"""Outputs that are committed and not yet delivered: one row for each batch, in the store of the engine's own rows."""

from collections.abc import Iterator
from typing import Final

import orjson

from flowbrake.processors.model.port import Output
from flowbrake.state.store import RESERVED, Changes, Store

NEXT_KEY: Final = RESERVED + b"next-output"
ROWS_START: Final = RESERVED + b"outbox/"
ROWS_END: Final = RESERVED + b"outbox0"


class Outbox:
    """Numbers outputs from 1, for the life of the store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._next = int(store.get(NEXT_KEY) or 1)

    def add(self, outputs: list[Output]) -> tuple[int, Changes]:
        """The number of the first output, and the rows to write along with those of the batch."""
        first = self._next
        self._next += len(outputs)
        return first, {_key(first): _pack(outputs), NEXT_KEY: b"%d" % self._next} if outputs else {}

    def remove(self, first: int) -> None:
        # Not synced: if this write is lost, the batch is delivered again.
        self._store.write({_key(first): None})

    def undelivered(self) -> Iterator[tuple[int, list[Output]]]:
        for key, row in list(self._store.scan(ROWS_START, ROWS_END)):
            yield int.from_bytes(key.removeprefix(ROWS_START)), _unpack(row)


def _key(first: int) -> bytes:
    return ROWS_START + first.to_bytes(8)


def _pack(outputs: list[Output]) -> bytes:
    """JSON lines: the topics, keys and labels of all, then each event."""
    envelopes = orjson.dumps([(topic, key.hex(), label) for topic, key, _, label in outputs])
    return b"\n".join([envelopes, *(output[2] for output in outputs)])


def _unpack(row: bytes) -> list[Output]:
    envelopes, *events = row.split(b"\n")
    pairs = zip(orjson.loads(envelopes), events, strict=True)
    return [(topic, bytes.fromhex(key), event, label) for (topic, key, label), event in pairs]
