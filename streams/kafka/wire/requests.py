"""Single `read_committed` fetches and look-ups of offsets, with no position or buffer kept between them."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from typing import Any, Final, NamedTuple

from aiokafka import AIOKafkaClient, TopicPartition
from aiokafka.client import ConnectionGroup
from aiokafka.consumer.fetcher import Fetcher
from aiokafka.consumer.subscription_state import SubscriptionState
from aiokafka.protocol.fetch import FetchRequest

from flowbrake.streams.kafka.wire.shapes import Shape, ShapesRequest, shapes_in

Place = tuple[str, int]
"""A topic's name on the broker, and a partition."""

_READ_COMMITTED: Final = 1
# A broker answers a connection's requests in order, so those that wait for input have a connection of their own.
_WAITING: Final = ConnectionGroup.COORDINATION


class Answer(NamedTuple):
    """One partition's part of the reply to a fetch."""

    place: Place
    error_code: int
    open_end: int
    stable_end: int
    """Where its first open transaction begins, or else `open_end`."""
    aborted: Sequence[tuple[int, int]]
    """The producer id and first offset of each aborted transaction in `data`."""
    data: bytes


class Requests:
    def __init__(self, **settings: Any) -> None:
        self._client = AIOKafkaClient(**settings)
        # With nothing assigned these fetch nothing. They look offsets up, with retries.
        self._committed, self._appended = (
            Fetcher(self._client, SubscriptionState(), isolation_level=level)
            for level in ("read_committed", "read_uncommitted")
        )

    async def start(self, topics: Sequence[str]) -> None:
        await self._client.bootstrap()
        await self._client.set_topics(topics)

    async def close(self) -> None:
        for part in (self._committed, self._appended, self._client):
            await part.close()

    def leader(self, place: Place) -> int | None:
        """As last heard."""
        node: int | None = self._client.cluster.leader_for_partition(TopicPartition(*place))
        return None if node is None or node < 0 else node

    def refresh_leaders(self) -> None:
        """In the background."""
        self._client.force_metadata_update()

    async def fetch(self, node: int, offsets: Mapping[Place, int], size: int, total: int, wait_ms: int) -> list[Answer]:
        """About `size` bytes from each place and `total` in all. The broker reads the places in the order given."""
        topics = [
            (topic, [(partition, offsets[topic, partition], size) for _, partition in places])
            for topic, places in groupby(offsets, key=lambda place: place[0])
        ]
        request = FetchRequest(wait_ms, 1, total, _READ_COMMITTED, topics)
        reply = await self._client.send(node, request, group=_WAITING if wait_ms else ConnectionGroup.DEFAULT)
        return [
            Answer((topic, partition), code, open_end, stable_end, aborted or (), data or b"")
            for topic, partitions in reply.topics
            for partition, code, open_end, stable_end, _, aborted, *_, data in partitions
        ]

    async def shapes(self, topics: Collection[str]) -> list[Shape]:
        """As any one broker has them now."""
        return shapes_in(await self._client.send(self._client.get_random_node(), ShapesRequest(topics)))

    async def ends(self, places: Collection[Place], *, counting_open: bool) -> dict[Place, int]:
        """With or without open transactions. This and `beginnings` retry for ever."""
        fetcher = self._appended if counting_open else self._committed
        return dict(await fetcher.end_offsets([TopicPartition(*place) for place in places], None))

    async def beginnings(self, places: Collection[Place]) -> dict[Place, int]:
        return dict(await self._committed.beginning_offsets([TopicPartition(*place) for place in places], None))
