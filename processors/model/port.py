"""The values that pass between a runtime and the engine. Times are whole milliseconds since the epoch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final, Literal, NamedTuple

STEPS: Final = "step-executions"
BULK_STEPS: Final = "step-executions-bulk"
LOG: Final = "execution-log"
NOTIFICATIONS: Final = "notifications"
DEAD_LETTERS: Final = "dead-letters"

Json = dict[str, Any]
Headers = Sequence[tuple[str, bytes | None]]

Lane = Literal["commands", "regular", "low", "mixed"]
"""`mixed` is for files: an input is a command if its type is one, and regular otherwise."""

Output = tuple[str, bytes, bytes, str]
"""(topic, key, CloudEvent as JSON, label). A plain tuple, because there are two for each event.

The label is from a small fixed set, for metrics: `status` or `status/reason` for an execution's entry, and the type for
the log's other entries; the `do` of a step; the kind of a notification; the reason of a dead letter.
"""
SHADOW_LABEL: Final = "shadow/"  # before that of an execution in shadow


@dataclass(frozen=True)
class Feed:
    """Where a run of inputs comes from."""

    lane: Lane
    place: Json
    """With an input's position, this is a dead letter's `origin`: `{"topic": …, "partition": …}` or `{"file": …}`."""
    counts_in: str = "offset"
    """The name of that position: `offset` or `line`."""
    overtakes: bool = False
    """Older regular input is still waiting, so these inputs act at the clock as it stands."""


class Stray(NamedTuple):
    """An input of a workspace that another partition owns, to be forwarded as it came."""

    workspace: str
    feed: Feed
    position: int
    at: int
    value: bytes
    headers: Headers


class Batch(NamedTuple):
    """All that some inputs caused. A runtime commits it whole or not at all."""

    changes: dict[bytes, bytes | None]
    outputs: list[Output]
    strays: list[Stray]
    facts: list[tuple[bytes, bytes | None]]
    """The log entries that state a current fact such as a definition, keyed for compaction. None ends one."""


class Gauges(NamedTuple):
    """What a partition has in hand."""

    executions: dict[str, int]
    """Unfinished executions by `waiting`, `held/<reason>` or `paused_by_failure/<reason>`."""
    breakers: dict[str, int]
    """Workspaces by `open` or `half_open`."""
    stopped: int = 0
    """Workspaces that are paused as a whole."""
