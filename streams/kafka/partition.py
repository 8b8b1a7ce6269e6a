"""One partition from its recovery on: decides what goes into each batch, and commits it.

The time, the store and the log are given to it, so a simulation can drive it as the worker does.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Final

from flowbrake.processors.engine import Engine
from flowbrake.processors.model.events import BY_OPERATOR
from flowbrake.processors.model.limits import KIB, MAX_INPUT_BYTES
from flowbrake.processors.model.port import Headers
from flowbrake.state.store import FORMAT_VERSION, Store
from flowbrake.streams.batching import BATCH_UNITS, LONG_UNITS, SHARE_UNITS, StoredWork
from flowbrake.streams.in_hand import POSITION, InHand
from flowbrake.streams.kafka import changelog, tuning
from flowbrake.streams.kafka.commit import Decided, Log, commit
from flowbrake.streams.kafka.lanes import NEVER, Lanes, Source, Turn
from flowbrake.streams.kafka.partitioner import partition_of
from flowbrake.streams.kafka.routing import route
from flowbrake.streams.kafka.topics import declared
from flowbrake.streams.naming import Condemned

REMEMBERED_WORKSPACES: Final = 1 << 14
HEADER_OVERHEAD: Final = 2  # the two lengths


class Partition:
    """Feed `sources`, then `await commit(decided)` for as long as `decide` gives a batch."""

    def __init__(
        self,
        number: int,
        partitions: int,
        store: Store,
        log: Log,
        owner: str,
        prefix: str = "",
        ids: Mapping[str, str] | None = None,
        format: int = FORMAT_VERSION,
    ) -> None:
        self.number, self.format, self._partitions = number, format, partitions
        self._store, self._log, self._owner, self._ids = store, log, owner, ids

        @lru_cache(REMEMBERED_WORKSPACES)
        def owns(workspace: str) -> bool:
            return partition_of(workspace.encode(), partitions) == number

        changelog.require_same_partitions(store, partitions)
        self.engine = Engine(store, owns if partitions > 1 else None, format=format)
        stored = changelog.input_offsets(store)
        self.sources = {
            name: Source(prefix + name, number, topic.lane, stored.get(name, 0), forwarded=bool(topic.forwards))
            for name, topic in declared().items()
            if topic.lane
        }
        self._offsets = {name: source.position for name, source in self.sources.items()}
        self._lanes = Lanes(list(self.sources.values()))
        self._stored_work = StoredWork()
        self._sweep_limit = SweepLimit()
        self._taken: Counter[str] = Counter()
        self._input_bytes = 0
        self._in_hand = InHand()

    def oversee(self, in_hand: InHand, condemned: Condemned) -> None:
        self._in_hand = in_hand
        self.engine.oversee(in_hand.work_on, condemned.work)
        for source in self.sources.values():
            source.condemned = condemned.positions(source.place)

    def decide(self, now: int, most: int = tuning.BATCH_INPUTS) -> Decided | None:
        """Step 1 of the commit, for up to `most` regular inputs. None if there is nothing to commit."""
        engine, lanes = self.engine, self._lanes
        self._taken, self._input_bytes = Counter(), 0
        engine.note_real_time(now)
        self._sweep_limit.observe(now, lanes.oldest_at, engine.clock)
        self._report_lost_input(now)
        drained_until = lanes.drained_until
        taken_until = engine.clock if drained_until is None else drained_until + tuning.CLOCK_LAG_MS
        self._stored_work.begin_batch(now, taken_until)

        if not lanes.blind:
            self._take(lanes.in_order_of_arrival(), most, BATCH_UNITS)
            self._take(lanes.overtaking_commands(), most, SHARE_UNITS)
            self._take(lanes.low(), min(most, tuning.LOW_INPUTS), SHARE_UNITS)
        if (drained_until := lanes.drained_until) is not None:
            engine.tick(drained_until)

        taken = self._taken.total()
        self._stored_work.do(engine, tuning.SLICES + taken // tuning.INPUTS_PER_EXTRA_SLICE)
        for _ in range(tuning.SLICES + taken // tuning.INPUTS_PER_EXTRA_SWEEP):
            if self._sweep_limit.due is not None and not engine.sweep(self._sweep_limit.due):
                self._sweep_limit.due = None
        return self._seal()

    async def commit(self, decided: Decided) -> None:
        await commit(decided, self._log, self._store)
        self.engine.written(decided.batch)

    def _take(self, turns: Iterable[Turn], room: int, units: int) -> None:
        engine = self.engine
        handle, size, noted = engine.handle, self._input_bytes, self._in_hand.numbers
        size_limit = size + engine.output_bytes + tuning.BATCH_BYTES
        excess = engine.excess
        work_limit, is_full = excess + units, False
        for source, until, regular_waits_since in turns:
            cost = tuning.COMMAND_COST if source.lane == "commands" else 1
            inputs, room_before, condemned = source.inputs, room, source.condemned
            self._in_hand.take_from(source.place)
            while inputs and inputs[0][0] <= until and not is_full:
                at, offset, feed, position, value, headers = inputs.popleft()
                noted[POSITION] = offset
                if at > regular_waits_since:
                    feed = source.overtaking_feed if feed is source.feed else replace(feed, overtakes=True)
                value = value or b""  # a tombstone has none
                if offset in condemned:
                    engine.reject(feed, position, at, value, BY_OPERATOR.reason, BY_OPERATOR.detail)
                elif headers and (header_bytes := _size_of(headers)) > MAX_INPUT_BYTES:
                    detail = f"the headers have {header_bytes:,} bytes, and the limit is {MAX_INPUT_BYTES // KIB} KiB"
                    engine.reject(feed, position, at, value, "too_large", detail)
                else:
                    handle(feed, position, at, value, headers)
                size += len(value)
                room -= cost
                before, excess = excess, engine.excess
                if excess - before >= LONG_UNITS:
                    self._stored_work.note_long_piece()
                is_full = room <= 0 or size + engine.output_bytes >= size_limit or excess >= work_limit
                if not inputs:
                    inputs = source.inputs
            self._in_hand.take_from("")
            self._taken[source.lane] += (room_before - room) // cost
            if is_full:
                break
        self._input_bytes = size

    def _report_lost_input(self, now: int) -> None:
        for source in self.sources.values():
            while source.lost:
                offset, detail = source.lost.pop(0)
                self.engine.reject(source.overtaking_feed, offset, now, b"", "input_lost", detail)

    def _seal(self) -> Decided | None:
        offsets = {name: source.position for name, source in self.sources.items()}
        moved = {name: offset for name, offset in offsets.items() if offset != self._offsets[name]}
        if not (moved or self.engine.has_changes):
            return None
        self._offsets = offsets
        size = self._input_bytes + self.engine.output_bytes
        batch = self.engine.seal()
        messages = route(batch, self.number, self._partitions)
        checkpoint = changelog.checkpoint(self._owner, self._partitions, offsets, self._ids)
        return Decided(self.number, batch, messages, moved, checkpoint, self._taken, size)


class SweepLimit:
    """Up to when rows may be swept: the oldest input that waited in any lane during the last interval.

    Looking at a whole interval, and sweeping nothing in the first, gives another partition's backlog the time to show
    up here as forwarded input.
    """

    def __init__(self) -> None:
        self.due: int | None = None
        self._oldest = NEVER
        self._interval_ends: int | None = None

    def observe(self, now: int, oldest_waiting: int, clock: int) -> None:
        self._oldest = min(self._oldest, oldest_waiting)
        if self.due is not None:
            self.due = min(self.due, oldest_waiting)
        if self._interval_ends is None or now >= self._interval_ends:
            if self._interval_ends is not None:
                self.due = min(self._oldest, clock)
            self._oldest, self._interval_ends = NEVER, now + tuning.SWEEP_INTERVAL_MS


def _size_of(headers: Headers) -> int:
    return sum(len(name) + len(value or b"") + HEADER_OVERHEAD for name, value in headers)
