"""What an operator should know of topics that are fit for use, but risky."""

from collections.abc import Mapping
from typing import Final

from flowbrake.processors.commands.erasing import DIGEST_MEMORY
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.port import BULK_STEPS, NOTIFICATIONS, STEPS
from flowbrake.streams.kafka.connection import Connection
from flowbrake.streams.kafka.topics import Layout, declared

LARGEST_RECORD_BYTES: Final = 1_000_000  # the engine's limits keep each row and output below this
BOUNDS: Final = ("retention.ms", "segment.ms", "max.compaction.lag.ms")
NEVER: Final = 2**63 - 1
UNBOUNDED: Final = "has no bound on how long it keeps erased data"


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
    return found + [
        f"The topic {connection.topic(name)} {fault}: set {remedy}."
        for name, topic in layout.topics.items()
        if (fault := _fault_for_erasure(name, topic.settings))
        and (
            remedy := " and ".join(
                f"{key}={value}" for key, value in declared()[name].defaults.items() if key in BOUNDS
            )
        )
    ]


def _fault_for_erasure(name: str, settings: Mapping[str, str]) -> str | None:
    if "compact" in declared()[name].requires.values():
        is_bounded = int(settings.get("max.compaction.lag.ms") or NEVER) < NEVER
        return None if is_bounded else UNBOUNDED
    retention = int(settings.get("retention.ms") or -1)
    if retention < 0 or "delete" not in settings.get("cleanup.policy", "delete"):
        return UNBOUNDED
    # The log needs no such bound, since an erasure's own entry is later in it than all that it covers.
    if name in (STEPS, BULK_STEPS, NOTIFICATIONS) and retention + int(settings.get("segment.ms") or 0) > DIGEST_MEMORY:
        return f"may keep erased data for over {DIGEST_MEMORY // DAY} days, after which a rebuilt console would show it"
    return None
