"""Decides the topic, partition and headers of everything that a batch sends."""

from collections import defaultdict
from typing import Final

from flowbrake.processors.model import port
from flowbrake.processors.model.port import Batch, Headers
from flowbrake.streams.kafka.commit import Message
from flowbrake.streams.kafka.lanes import forwarding_headers
from flowbrake.streams.kafka.partitioner import partition_of
from flowbrake.streams.kafka.topics import FACTS, declared

# How CloudEvents' Kafka binding marks a structured event.
STRUCTURED: Final[Headers] = [("content-type", b"application/cloudevents+json")]


def route(batch: Batch, own: int, partitions: int) -> dict[tuple[str, int], list[Message]]:
    messages: dict[tuple[str, int], list[Message]] = defaultdict(list)
    log: list[Message] = []
    for topic, key, value, _ in batch.outputs:
        # The log is keyed by workspace, and its workspaces are this partition's, which saves hashing half the outputs.
        if topic == port.LOG:
            log.append((key, value, STRUCTURED))
        else:
            messages[topic, partition_of(key, partitions)].append((key, value, STRUCTURED))
    if log:
        messages[port.LOG, own] = log
    for key, fact in batch.facts:
        messages[FACTS, own].append((key, fact, STRUCTURED))
    forwarding = {topic.lane: topic.name for topic in declared().values() if topic.forwards}
    for stray in batch.strays:
        key = stray.workspace.encode()
        destination = forwarding[stray.feed.lane], partition_of(key, partitions)
        messages[destination].append((key, stray.value, forwarding_headers(stray)))
    return messages
