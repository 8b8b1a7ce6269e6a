"""Describes and creates topics. The broker's verdict on each topic comes back as a code, and is not raised."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.protocol.metadata import MetadataRequest

from flowbrake.streams.kafka.wire.shapes import Shape, ShapesRequest, shapes_in


class Configuration(NamedTuple):
    topic: str
    error_code: int
    settings: dict[str, str]


class Creation(NamedTuple):
    topic: str
    error_code: int
    message: str | None


class Admin:
    def __init__(self, **settings: Any) -> None:
        self._admin = AIOKafkaAdminClient(**settings)

    async def start(self) -> None:
        await self._admin.start()

    async def close(self) -> None:
        await self._admin.close()

    def advertised(self) -> list[str]:
        """HOST:PORT of each broker, as the cluster gives it out."""
        return [f"{node.host}:{node.port}" for node in self._admin._client.cluster.brokers()]

    async def cluster_id(self) -> str:
        return str((await self._admin._send_request(MetadataRequest([]))).cluster_id)

    async def shapes(self, topics: Iterable[str]) -> list[Shape]:
        return shapes_in(await self._admin._send_request(ShapesRequest(topics)))

    async def configurations(self, topics: Iterable[str]) -> list[Configuration]:
        replies = await self._admin.describe_configs(
            [ConfigResource(ConfigResourceType.TOPIC, name) for name in topics]
        )
        return [
            Configuration(name, code, {entry[0]: entry[1] for entry in entries})
            for reply in replies
            for code, _, _, name, entries in reply.resources
        ]

    async def create(self, topics: Mapping[str, dict[str, str]], partitions: int, replication: int) -> list[Creation]:
        """`topics` has the settings of each. A replication of -1 is the broker's default."""
        requests = [NewTopic(name, partitions, 1, topic_configs=settings) for name, settings in topics.items()]
        for request in requests:
            request.replication_factor = replication  # the constructor refuses -1
        return [Creation(*each) for each in (await self._admin.create_topics(requests)).topic_errors]
