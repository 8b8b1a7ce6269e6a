"""The engine of one partition: inputs and the state go in, changed rows and outputs come out.

It reads no clock and draws no number, so the same calls on the same state give the same bytes, wherever batches end.
That is also how a fault is undone, at no cost to the inputs that have none: the engine goes back to its last savepoint,
repeats the calls since then, and makes a dead letter of what failed.
"""

import logging
from collections.abc import Callable, Iterator
from typing import Any, Final

from flowbrake.processors.commands.command import Rejection
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.events import BadInput
from flowbrake.processors.model.limits import MAX_PACKS, MAX_UNDO_INPUTS
from flowbrake.processors.model.port import Batch, Feed, Gauges, Headers, Json, Output
from flowbrake.processors.scheduling.dispatch import Dispatcher
from flowbrake.processors.scheduling.scheduler import Scheduler
from flowbrake.processors.workspaces.partition import Partition
from flowbrake.state.overlay import Overlay
from flowbrake.state.store import FORMAT_VERSION, Store, StoreError

logger = logging.getLogger(__name__)

ORDINARY_UNITS: Final = 5  # what a usual input costs

Call = tuple[Any, ...]
"""The name of a method of `Dispatcher`, and its arguments."""


class Engine:
    def __init__(
        self,
        store: Store,
        owns: Callable[[str], bool] | None = None,
        *,
        sweeps: bool = True,
        format: int = FORMAT_VERSION,
    ) -> None:
        """The input of a workspace that this partition doesn't own comes back among a batch's strays.

        A runtime that will never call `sweep` says so, and is spared the index of what expires. It writes an earlier
        `format` if asked to, for as long as the store has no later one.
        """
        self._state = Overlay(store)
        self._scheduler = Scheduler()
        self._partition = Partition(self._state, LANGUAGE, owns, sweeps, format)
        self._dispatcher = Dispatcher(self._partition, self._scheduler)
        self._calls: list[Call] = []  # since the savepoint
        self._saved_clock = self._partition.clock
        self._ordinary = 0  # the part of `spent` that is no excess
        self.input_bytes = 0  # of this batch

    @property
    def clock(self) -> int:
        """Like every time that a runtime gives or gets, it is a real one, however often the clock was set back."""
        return self._partition.clock - self._partition.set_back

    @property
    def next_due(self) -> int | None:
        due = self._partition.agenda.next_due
        return None if due is None else due - self._partition.set_back

    @property
    def has_work(self) -> bool:
        due = self._partition.agenda.next_due
        return due is not None and due <= self._partition.clock

    @property
    def furthest_behind(self) -> int:
        """How long the oldest stored input or due timer of any workspace has waited for its turn."""
        return self._dispatcher.furthest_behind()

    @property
    def spent(self) -> int:
        """Units of work, ever rising."""
        return self._partition.spent

    @property
    def excess(self) -> int:
        """The units that this batch has spent beyond what as many ordinary inputs would."""
        return self._partition.spent - self._ordinary

    @property
    def output_bytes(self) -> int:
        return self._partition.output_bytes

    @property
    def has_changes(self) -> bool:
        """False if no more than the clock has changed."""
        return self._state.has_changes or bool(
            self._partition.outputs or self._partition.strays or self._partition.facts
        )

    @property
    def erasures(self) -> int:
        """How many it has finished, ever. After each, the store's files hold deleted rows that should be purged."""
        return self._partition.erasures

    @property
    def packs_used(self) -> float:
        """As a share of those that a partition may have."""
        return self._partition.packs.count / MAX_PACKS

    def gauges(self) -> Gauges:
        return Gauges(dict(self._partition.executions), dict(self._partition.breakers), self._partition.stopped)

    def oversee(self, announce: Callable[[str], None], condemned: frozenset[str]) -> None:
        """`announce` gets the name of each piece of stored work before it, and "" after. The condemned are given up."""
        self._scheduler.announce, self._scheduler.condemned = announce, condemned

    def handle(
        self, feed: Feed, position: int, at: int, value: bytes, headers: Headers = (), parsed: Any = None
    ) -> None:
        """One input. `parsed` is its JSON, where the caller has had to read that already."""
        call = ("handle", feed, position, at, value, headers, parsed)
        said, stated = len(self._partition.outputs), len(self._partition.facts)
        self._ordinary += ORDINARY_UNITS
        self.input_bytes += len(value)
        try:
            self._dispatcher.handle(feed, position, at, value, headers, parsed)
        except StoreError:
            raise
        except Exception as error:
            self._recover(call, said, stated, error)
        else:
            self._calls.append(call)
        if len(self._calls) >= MAX_UNDO_INPUTS:
            self._savepoint()

    def reject(self, feed: Feed, position: int, at: int, value: bytes, reason: str, detail: str) -> None:
        """A dead letter that the runtime has decided on."""
        self._dispatcher.reject(feed, position, at, value, BadInput(reason, detail), None)

    def install(self, workspace: str, policy: Json | None, definitions: list[Json], at: int) -> None:
        """Publishes a checked file, with no commands to answer. `at` dates it if the clock has not begun.

        Raises `Rejection`, with nothing changed, if the workspace would then have too many workflows.
        """
        self._call(("install", workspace, policy, definitions, at))

    def set_platform(self, document: Json, at: int) -> None:
        """As `install`, for a platform file."""
        self._call(("set_platform", document, at))

    def tick(self, now: int) -> None:
        """Moves the clock on. What falls due is left to `work`."""
        now += self._partition.set_back
        if not self._calls:
            self._saved_clock = max(self._saved_clock, now)
        elif self._calls[-1][0] == "tick":
            self._calls[-1] = ("tick", max(now, self._calls[-1][1]))
        else:
            self._calls.append(("tick", now))
        self._dispatcher.tick(now)

    def note_real_time(self, now: int) -> None:
        """A live runtime's, before each batch: no host sees a step sooner, however old its event or timer is."""
        self._partition.real_time = now

    def set_back(self, now: int) -> None:
        """Calls the clock's reading `now`, if that is earlier. Windows and counts go on as if no time had passed."""
        if now < self.clock:
            self._partition.set_clock_back(self.clock - now)
            self._savepoint()

    def work(self, *, ends_rests: bool = True) -> None:
        """One slice of what is due: timers, jobs, and the inputs that wait behind them."""
        self._call(("work", ends_rests))

    def settle(self, until: int) -> Iterator[None]:
        """Takes the clock through each due time up to `until`, finishing all work. Yields after each slice."""
        while (due := self.next_due) is not None and due <= max(until, self.clock):
            self.tick(due)
            self.work()
            yield
        self.tick(until)

    def sweep(self, horizon: int) -> bool:
        """One slice of expiry, given that no waiting input is older than `horizon`. True if more is due."""
        horizon += self._partition.set_back
        if not self._partition.expiry.is_due(horizon):
            return False
        horizon = min(horizon, self._partition.agenda.reached(self._partition.clock))
        self._call(("sweep", horizon))
        return self._partition.expiry.is_due(horizon)

    def take_outputs(self) -> list[Output]:
        partition = self._partition
        outputs, partition.outputs, partition.output_bytes = partition.outputs, [], 0
        return outputs

    def seal(self) -> Batch:
        """Ends a batch. The next may be decided at once; tell `written` when the store has this one."""
        self._savepoint()
        partition = self._partition
        batch = Batch(self._state.seal(), self.take_outputs(), partition.strays, partition.facts)
        partition.strays, partition.facts = [], []
        self._ordinary, self.input_bytes = partition.spent, 0
        return batch

    def written(self, batch: Batch) -> None:
        self._state.written(batch.changes)

    def _savepoint(self) -> None:
        self._dispatcher.savepoint()
        self._calls, self._saved_clock = [], self._partition.clock
        self._scheduler.faulty.clear()

    def _call(self, call: Call) -> None:
        said, stated = len(self._partition.outputs), len(self._partition.facts)
        try:
            getattr(self._dispatcher, call[0])(*call[1:])
        except StoreError:
            raise
        except Exception as error:
            self._recover(call, said, stated, error)
        else:
            self._calls.append(call)
        if len(self._calls) >= MAX_UNDO_INPUTS:
            self._savepoint()

    def _recover(self, call: Call, said: int, stated: int, error: Exception) -> None:
        """Undoes a failed call. If stored work was to blame, that is given up and the call is made again."""
        culprit, faulty = self._scheduler.in_hand, dict(self._scheduler.faulty)
        self._undo(said, stated)
        if isinstance(error, Rejection):
            raise error
        logger.error("A fault in the engine was undone", exc_info=error)
        detail = f"a fault in Flowbrake itself, which changed nothing: {error!r}"
        if culprit is not None and culprit not in faulty:
            self._scheduler.faulty = {**faulty, culprit: detail}
            self._call(call)
            self._savepoint()
        elif call[0] == "handle":
            self.reject(call[1], call[2], call[3], call[4], "internal_error", detail)
        else:
            raise error

    def _undo(self, said: int, stated: int) -> None:
        old = self._partition
        self._state.rollback()
        self._partition = partition = Partition(self._state, LANGUAGE, old.owns, old.expiry.minutes.is_kept, old.format)
        self._dispatcher = Dispatcher(partition, self._scheduler)
        partition.clock, partition.spent = self._saved_clock, old.spent
        partition.real_time = old.real_time
        for call in self._calls:
            getattr(self._dispatcher, call[0])(*call[1:])
        partition.outputs, partition.strays = old.outputs[:said], old.strays
        partition.output_bytes = sum(len(value) for _, _, value, _ in partition.outputs)
        partition.facts = old.facts[:stated]
        self._scheduler.in_hand = None
        self._savepoint()
