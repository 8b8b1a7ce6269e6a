"""The topics under one prefix, as a host sees them: inputs go in, and committed outputs come out."""

import itertools
import math
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cached_property

import confluent_kafka as kafka
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic, OffsetSpec

from benchmarks.checks import BenchError
from benchmarks.workloads import Event, partition_of

Offsets = dict[int, int]

_TIMEOUT_SECONDS = 60
_FLUSH_EVERY = 50_000
_NOW = 0  # as a timestamp for librdkafka
_MATCHES_NOTHING = Event("none", b'{"id":1,"workspace":"none","type":"hello","source":"user","subject":"none"}', None)


class Site:
    def __init__(self, broker: str, partitions: int, broker_seconds: Callable[[], float] = lambda: math.nan) -> None:
        self.broker, self.partitions = broker, partitions
        self.broker_seconds = broker_seconds
        self.prefix = f"bench-{uuid.uuid4().hex[:8]}-"
        self._client = {"bootstrap.servers": broker, "log_level": 2}
        self._admin = AdminClient(self._client)
        self._stamps: Iterator[float] = itertools.repeat(_NOW)

    def create_topics(self, configs: Mapping[str, Mapping[str, str]]) -> None:
        topics = [NewTopic(self.prefix + name, self.partitions, config=dict(each)) for name, each in configs.items()]
        for created in self._admin.create_topics(topics).values():
            created.result()

    def delete_topics(self) -> None:
        known = self._admin.list_topics(timeout=_TIMEOUT_SECONDS).topics
        if ours := [name for name in known if name.startswith(self.prefix)]:
            for deleted in self._admin.delete_topics(ours).values():
                deleted.result()

    @contextmanager
    def backdated(self, topic: str, first: float, milliseconds_apart: float, together: int = 1) -> Iterator[None]:
        """What is sent meanwhile seems to have arrived from the time `first` on, so many events at a time.

        No worker may be running.
        """
        self._stamp_with(topic, "CreateTime")
        self._stamps = (first + number // together * milliseconds_apart for number in itertools.count())
        yield
        self._stamps = itertools.repeat(_NOW)
        self._stamp_with(topic, "LogAppendTime")

    def _stamp_with(self, topic: str, kind: str) -> None:
        entry = ConfigEntry("message.timestamp.type", kind, incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", self.prefix + topic, incremental_configs=[entry])
        self._admin.incremental_alter_configs([resource])[resource].result()
        time.sleep(1)  # the broker applies it a moment after it answers

    def stage(self, topic: str, events: Sequence[Event]) -> Offsets:
        """Append events that no contender can see until `release`, so that producing them competes with nobody.

        Returns the offsets that a contender will have committed when it has handled them all.
        """
        self._stager.list_topics(self.prefix + topic, timeout=_TIMEOUT_SECONDS)
        self._stager.begin_transaction()
        for start in range(0, len(events), _FLUSH_EVERY):
            self.send(self._stager, topic, events[start : start + _FLUSH_EVERY])
            self._stager.flush(_TIMEOUT_SECONDS)
        ends = self.ends(topic)
        used = {partition_of(workspace, self.partitions) for workspace in {event.workspace for event in events}}
        return {partition: ends[partition] for partition in used}

    def release(self) -> None:
        self._stager.commit_transaction(_TIMEOUT_SECONDS)

    def send(self, producer: kafka.Producer, topic: str, events: Iterable[Event]) -> None:
        name, partitions = self.prefix + topic, self.partitions
        for (workspace, value, _), stamp in zip(events, self._stamps, strict=False):
            producer.produce(name, value, workspace, partition_of(workspace, partitions), timestamp=int(stamp))

    def live_producer(self, topic: str) -> kafka.Producer:
        producer = kafka.Producer({**self._client, "enable.idempotence": True, "linger.ms": 1})
        # librdkafka may wait half a second for its producer id, which is no delay of the worker's.
        self.send(producer, topic, [_MATCHES_NOTHING])
        producer.flush(_TIMEOUT_SECONDS)
        return producer

    def ends(self, topic: str) -> Offsets:
        wanted = {partition: OffsetSpec.latest() for partition in self._each_partition(topic)}
        found = self._admin.list_offsets(wanted, isolation_level=kafka.IsolationLevel.READ_UNCOMMITTED)
        return {place.partition: answer.result().offset for place, answer in found.items()}

    def has_committed(self, group: str, topic: str, goals: Offsets) -> bool:
        return all(offset >= goals.get(number, offset) for number, offset in self.committed(group, topic).items())

    def committed(self, group: str, topic: str) -> Offsets:
        request = kafka.ConsumerGroupTopicPartitions(self.prefix + group, self._each_partition(topic))
        (answer,) = self._admin.list_consumer_group_offsets([request]).values()
        return {place.partition: max(0, place.offset) for place in answer.result().topic_partitions}

    def reader(self, starts: Mapping[str, Offsets]) -> kafka.Consumer:
        consumer = kafka.Consumer(
            {
                **self._client,
                "group.id": self.prefix + "reader",
                "enable.auto.commit": False,
                "enable.partition.eof": True,
                "isolation.level": "read_committed",
                "fetch.wait.max.ms": 10,
                "fetch.queue.backoff.ms": 10,
            }
        )
        consumer.assign(
            [
                kafka.TopicPartition(self.prefix + topic, partition, offset)
                for topic, offsets in starts.items()
                for partition, offset in offsets.items()
            ]
        )
        return consumer

    def read(self, topic: str, starts: Offsets) -> Iterator[bytes]:
        """The committed values from `starts` to the present end."""
        ends = self.ends(topic)
        unread = {partition: offset for partition, offset in starts.items() if offset < ends[partition]}
        if not unread:
            return
        with closing(self.reader({topic: unread})) as consumer:
            heard = time.monotonic()
            while unread:
                if time.monotonic() - heard > _TIMEOUT_SECONDS:
                    raise BenchError(f"A transaction on {topic} is still open after {_TIMEOUT_SECONDS} s.")
                for message in consumer.consume(10_000, 0.02):
                    heard = time.monotonic()
                    if message.error() is None:
                        yield message.value()
                    elif is_end(message) and message.offset() >= ends[message.partition()]:
                        unread.pop(message.partition(), None)

    @cached_property
    def _stager(self) -> kafka.Producer:
        settings = {"transactional.id": self.prefix + "host", "transaction.timeout.ms": 600_000, "linger.ms": 100}
        producer = kafka.Producer({**self._client, **settings})
        producer.init_transactions(_TIMEOUT_SECONDS)
        return producer

    def _each_partition(self, topic: str) -> list[kafka.TopicPartition]:
        return [kafka.TopicPartition(self.prefix + topic, partition) for partition in range(self.partitions)]


def is_end(message: kafka.Message) -> bool:
    """For a message that holds an error: whether it only marks the end of a partition."""
    return message.error().code() == kafka.KafkaError._PARTITION_EOF  # noqa: SLF001 (its public name)
