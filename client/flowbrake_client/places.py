"""A consumer group's places, as seen from outside the group, and the marks of kept steps that are stored with them."""

import base64
import json
import zlib
from collections.abc import Collection
from contextlib import suppress
from typing import Final

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from aiokafka.structs import OffsetAndMetadata

from .encoding import dumps
from .keeping import Mark

_MAX_METADATA: Final = 4096  # a broker's default for offset.metadata.max.bytes
_MAX_MARKS: Final = 1024  # more never fit
_FORMAT: Final = "kept1:"


def place_with(marks: list[Mark], offset: int) -> OffsetAndMetadata:
    """`marks` are oldest first. If some don't fit, the place goes back to the first of those, so that none is lost."""
    count = min(len(marks), _MAX_MARKS)
    while True:
        place = marks[count].first if count < len(marks) else offset
        written = sorted((mark.written(place) for mark in marks[:count]), key=str)  # like names compress better
        metadata = _FORMAT + base64.b85encode(zlib.compress(dumps(written))).decode() if count else ""
        if len(metadata) <= _MAX_METADATA:
            return OffsetAndMetadata(place, metadata)
        count = count * 3 // 4


def marks_in(metadata: str | None) -> list[Mark]:
    if not (metadata and metadata.startswith(_FORMAT)):
        return []
    return [Mark.read(each) for each in json.loads(zlib.decompress(base64.b85decode(metadata.removeprefix(_FORMAT))))]


async def stored_places(
    consumer: AIOKafkaConsumer, partitions: Collection[TopicPartition]
) -> dict[TopicPartition, OffsetAndMetadata]:
    """Of the consumer's group. It waits out an outage. The public `committed` leaves the metadata out."""
    return dict(await consumer._coordinator.fetch_committed_offsets(partitions))  # noqa: SLF001


async def begin_at_end(consumer: AIOKafkaConsumer, partitions: Collection[TopicPartition]) -> None:
    """Gives the consumer's group a place, unless it has one in any partition. The consumer doesn't join it."""
    if await stored_places(consumer, partitions):
        return
    consumer.assign(partitions)
    consumer.pause(*partitions)
    ends = await consumer.end_offsets(list(partitions))
    with suppress(errors.CommitFailedError):  # another host has joined meanwhile, and has seen to it
        await consumer.commit(ends)
