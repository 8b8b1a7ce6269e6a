"""Decides which of a partition's waiting inputs goes next. It reads no clock and does no I/O.

A partition has six sources: for each lane, the input topic and its forwarding topic.

- Commands and regular input go in order of arrival, a command first where they are equal. So neither is taken while one
  of their sources is *blind*: known to have more on the broker, with none of it in hand.
- A command overtakes regular input only where more than a batch of that is still to be fetched.
- Low input gets a small share of every batch, but never passes an older command.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import Final, NamedTuple

import orjson

from flowbrake.processors.model.port import Feed, Headers, Lane, Stray
from flowbrake.streams.kafka import tuning
from flowbrake.streams.kafka.records import Appended, Fetched
from flowbrake.streams.kafka.wire.batches import Record

ORIGIN_HEADER: Final = "flowbrake_origin"
NEVER: Final = 1 << 62

Input = tuple[int, int, Feed, int, bytes | None, Headers]
"""(at, offset in its source, feed and position where it first arrived, value, headers)."""


def forwarding_headers(stray: Stray) -> Headers:
    origin = [stray.feed.place["topic"], stray.feed.place["partition"], stray.position, stray.at]
    return [*stray.headers, (ORIGIN_HEADER, orjson.dumps(origin))]


class Source:
    """One partition of one input topic: what is in hand, and what is known of the rest."""

    def __init__(self, topic: str, partition: int, lane: Lane, offset: int, *, forwarded: bool = False) -> None:
        self.topic, self.partition, self.lane = topic, partition, lane
        self.feed = Feed(lane, {"topic": topic, "partition": partition})
        self.overtaking_feed = replace(self.feed, overtakes=True)
        self.place = f"{topic}:{partition}"
        self.condemned: frozenset[int] = frozenset()
        """The offsets that an operator has named as dead letters."""
        self.fetched = offset
        """The offset of the next fetch."""
        self.end: int | None = None
        self.quiet_at = 0
        """A time on the wall clock at which the broker had nothing more than is fetched."""
        self.newest_at = 0
        self.bytes_in_hand = 0
        self.lost: list[tuple[int, str]] = []
        """The first offset of each gap that is still to be reported, and what happened."""
        self.withheld = range(0)
        """The offsets that wait for an open transaction."""
        self.withheld_ms = 0
        """How long the fetches have found that same transaction open."""
        self._withheld_since = 0
        self._forwarded = forwarded
        self._batches: deque[Appended] = deque()
        self._inputs: deque[Input] = deque()

    def receive(self, fetched: Fetched, asked_at: int) -> None:
        self._batches.extend(fetched.batches)
        self.bytes_in_hand += sum(batch.size for batch in fetched.batches)
        if fetched.batches:
            self.newest_at = fetched.batches[-1].at
        self.fetched = fetched.next_offset
        if not self.withheld or self.withheld[0] not in fetched.withheld:
            self._withheld_since = asked_at
        self.withheld, self.withheld_ms = fetched.withheld, asked_at - self._withheld_since
        self.learn_end(fetched.end, asked_at)

    def learn_end(self, end: int, asked_at: int) -> None:
        self.end = max(end, self.end or 0)  # answers from two brokers may cross
        if not self.behind:
            self.quiet_at = max(self.quiet_at, asked_at)

    def skip_to(self, offset: int, detail: str) -> None:
        self.lost.append((min(offset, self.fetched), detail))
        self.fetched, self.end = offset, None

    @property
    def inputs(self) -> deque[Input]:
        """The next inputs, to be taken from the left. It is empty only when nothing is in hand."""
        while self._batches and not self._inputs:
            batch = self._batches.popleft()
            self.bytes_in_hand -= batch.size
            at, feed = batch.at, self.feed
            if self._forwarded:
                self._inputs.extend(self._as_it_first_came(record, at) for record in batch.records())
            else:
                self._inputs.extend([(at, r.offset, feed, r.offset, r.value, r.headers) for r in batch.records()])
        return self._inputs

    @property
    def position(self) -> int:
        """The offset to go on from, once all that has been taken is committed."""
        return inputs[0][1] if (inputs := self.inputs) else self.fetched

    @property
    def lag(self) -> int:
        """The offsets that are not yet taken, readable or not."""
        return max(0, max(self.end or 0, self.withheld[-1] + 1 if self.withheld else 0) - self.position)

    @property
    def behind(self) -> bool:
        return self.end is None or self.fetched < self.end

    @property
    def blind(self) -> bool:
        return self.behind and not self.inputs

    @property
    def oldest_at(self) -> int:
        """The `at` of the next input, or the earliest that it can be; NEVER if none waits."""
        if inputs := self.inputs:
            return inputs[0][0]
        return max(self.newest_at, self.quiet_at - tuning.CLOCK_LAG_MS) if self.behind else NEVER

    def has_backlog_before(self, at: int) -> bool:
        return self.newest_at < at and (self.end or 0) - self.fetched > tuning.BATCH_INPUTS

    def _as_it_first_came(self, record: Record, appended_at: int) -> Input:
        try:
            *headers, (name, origin) = record.headers
            match name == ORIGIN_HEADER and orjson.loads(origin or b""):
                case [str(topic), int(partition), int(offset), int(at)] if 0 <= at < NEVER:
                    feed = Feed(self.lane, {"topic": topic, "partition": partition})
                    return at, record.offset, feed, offset, record.value, headers
        except ValueError:
            pass
        # No worker wrote this one, so it first came here.
        return appended_at, record.offset, self.feed, record.offset, record.value, record.headers


class Turn(NamedTuple):
    """Take a source's inputs while their `at` is no later than `until`. The first one always is."""

    source: Source
    until: int
    regular_waits_since: int = NEVER
    """An input that is later than this overtakes."""


class Lanes:
    """Each method that gives turns looks again after every turn; the caller stops when its batch is full."""

    def __init__(self, sources: list[Source]) -> None:
        self.sources = sources
        self._commands, self._regular, self._low = (
            [source for source in sources if source.lane == lane] for lane in ("commands", "regular", "low")
        )
        self._urgent = self._commands + self._regular

    @property
    def blind(self) -> bool:
        return any(source.blind for source in self._urgent)

    def in_order_of_arrival(self) -> Iterator[Turn]:
        while not self.blind:
            first, second, *_ = sorted(self._urgent, key=lambda source: source.oldest_at)  # stable: commands first
            if not first.inputs:
                return
            gives_way = first.lane == "regular" and _oldest_at(self._commands) == second.oldest_at
            yield Turn(first, second.oldest_at - gives_way)

    def overtaking_commands(self) -> Iterator[Turn]:
        while not any(source.blind for source in self._commands):
            first = min(self._commands, key=lambda source: source.oldest_at)
            if not first.inputs or not any(source.has_backlog_before(first.oldest_at) for source in self._regular):
                return
            yield Turn(first, first.oldest_at, _oldest_at(self._regular))

    def low(self) -> Iterator[Turn]:
        while waiting := [source for source in self._low if source.inputs]:
            first, *others = sorted(waiting, key=lambda source: source.oldest_at)
            until = min(_oldest_at(self._commands) - 1, _oldest_at(others))
            if first.oldest_at > until:
                return
            yield Turn(first, until, _oldest_at(self._regular))

    @property
    def oldest_at(self) -> int:
        return _oldest_at(self.sources)

    @property
    def drained_until(self) -> int | None:
        """The time on the wall clock up to which every command and regular input has been taken, if none waits."""
        if _oldest_at(self._urgent) < NEVER:
            return None
        return min(source.quiet_at for source in self._urgent) - tuning.CLOCK_LAG_MS


def _oldest_at(sources: list[Source]) -> int:
    return min((source.oldest_at for source in sources), default=NEVER)
