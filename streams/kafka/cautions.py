"""What an operator should know of topics that are fit for use, but risky."""

from typing import Final

from flowbrake.streams.kafka.connection import Connection
from flowbrake.streams.kafka.topics import Layout

LARGEST_RECORD_BYTES: Final = 1_000_000  # the engine's limits keep each row and output below this


def cautions(connection: Connection, layout: Layout) -> list[str]:
    """A sentence for each."""
    found = [
        f"The topic {connection.topic(name)} has max.message.bytes={limit}, and a record that doesn't fit stops the "
        f"worker that writes it: raise that to at least {LARGEST_RECORD_BYTES}."
        for name, limit in layout.message_limits.items()
        if limit < LARGEST_RECORD_BYTES
    ]
    single = [connection.topic(name) for name, topic in layout.topics.items() if topic.replication == 1]
    if single and layout.brokers > 1:
        others = f" (and {len(single) - 1} more)" if len(single) > 1 else ""
        found.append(
            f"The topic {single[0]}{others} has one copy, on a cluster of {layout.brokers} brokers, so it stops with "
            "one broker and is lost with one disk: add replicas, or give new topics "
            f"--replication {min(layout.brokers, 3)}."
        )
    return found
