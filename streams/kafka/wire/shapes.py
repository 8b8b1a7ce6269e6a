"""Asks for the partitions and the id of topics. aiokafka's own request stops at a version that has no ids."""

from collections.abc import Iterable
from io import BytesIO
from typing import Any, Final, NamedTuple

from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.metadata import MetadataRequest_v4
from aiokafka.protocol.types import Boolean, CompactArray, CompactString, Int16, Int32, Schema, TaggedFields

_NO_ID: Final = bytes(16)


class Shape(NamedTuple):
    topic: str
    error_code: int
    partitions: int
    """This and `replication` are 0 for a topic that the broker doesn't have."""
    replication: int
    """Of the partition that has the fewest copies."""
    id: str
    """New each time that a topic is created. Empty from a broker before Kafka 2.8."""


class _Uuid:
    @staticmethod
    def encode(value: bytes) -> bytes:
        return value

    @staticmethod
    def decode(data: BytesIO) -> bytes:
        return data.read(len(_NO_ID))


_TEXT: Final = CompactString("utf-8")
_TAGS: Final = ("tags", TaggedFields)


class _Reply(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    _PARTITIONS = CompactArray(
        ("error_code", Int16),
        *((name, Int32) for name in ("partition", "leader", "leader_epoch")),
        *((name, CompactArray(Int32)) for name in ("replicas", "isr", "offline_replicas")),
        _TAGS,
    )
    _TOPICS = CompactArray(
        ("error_code", Int16),
        ("topic", _TEXT),
        ("id", _Uuid),
        ("is_internal", Boolean),
        ("partitions", _PARTITIONS),
        ("authorized_operations", Int32),
        _TAGS,
    )
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", CompactArray(("node_id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), _TAGS)),
        ("cluster_id", _TEXT),
        ("controller_id", Int32),
        ("topics", _TOPICS),
        ("authorized_operations", Int32),
        _TAGS,
    )


class _WithIds(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION = 3, 10, True
    RESPONSE_TYPE = _Reply
    SCHEMA = Schema(
        ("topics", CompactArray(("id", _Uuid), ("topic", _TEXT), _TAGS)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_authorized_operations", Boolean),
        ("include_topic_authorized_operations", Boolean),
        _TAGS,
    )


class ShapesRequest(Request[MetadataRequest_v4 | _WithIds]):  # type: ignore[misc]
    """It creates nothing. `describe_topics` would, on a broker with auto.create.topics.enable."""

    API_KEY = 3

    def __init__(self, topics: Iterable[str]) -> None:
        self._topics = list(topics)

    def build(self, version: Any) -> Any:
        if version is _WithIds:
            return version([(_NO_ID, topic, {}) for topic in self._topics], False, False, False, {})
        return version(self._topics, False)


def shapes_in(reply: Any) -> list[Shape]:
    return [
        Shape(
            topic["topic"],
            topic["error_code"],
            len(topic["partitions"]),
            min((len(each["replicas"]) for each in topic["partitions"]), default=0),
            topic["id"].hex() if topic.get("id", _NO_ID) != _NO_ID else "",
        )
        for topic in reply.to_object()["topics"]
    ]
