"""The engine inside a server: inputs arrive at the wall clock, and are acknowledged once they are durable.

One thread owns the engine and its store, so the server's event loop never decides or waits for a commit. Whatever
arrives during one commit shares the next.
"""

import asyncio
import logging
import os
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Final, NoReturn, Self, TypeVar

from flowbrake.processors.commands.command import Rejection
from flowbrake.processors.model.port import Feed, Gauges, Json, Output
from flowbrake.state.store import StoreError
from flowbrake.streams.ahead import AheadWatch
from flowbrake.streams.batching import BATCH_UNITS, LONG_UNITS, SHARE_UNITS, StoredWork
from flowbrake.streams.clocks import wall_clock
from flowbrake.streams.embedded.lanes import Lanes, LiveLane, Submission, Turn
from flowbrake.streams.embedded.runtime import BATCH_BYTES, open_runtime
from flowbrake.streams.naming import NOTHING, Condemned

logger = logging.getLogger(__name__)
T = TypeVar("T")

TOPICS: Final[dict[LiveLane, str]] = {"commands": "commands", "regular": "mutations", "low": "mutations-bulk"}
SLICES_PER_BATCH: Final = 2
IDLE_SECONDS: Final = 1.0


class EngineStopped(Exception):
    """The input was not accepted, because the engine is shutting down."""


def end_process(error: BaseException) -> NoReturn:
    """Memory may now be ahead of the disk. All that was acknowledged is stored, so a restart is the way back."""
    logger.critical("The engine has stopped: %s", error, exc_info=None if isinstance(error, StoreError) else error)
    os._exit(2)


class LiveEngine:
    """Opens the folder at once, and may raise `StoreError`. It runs within `async with`, or from `start` to `stop`.

    `deliver` is called on the engine's thread with each committed batch, as (sequence number, output) in order, before
    that batch's inputs are acknowledged. After a crash the last batch may come again, with the same numbers.
    """

    def __init__(
        self,
        data: Path | None,
        deliver: Callable[[list[tuple[int, Output]]], None],
        condemned: Condemned = NOTHING,
        set_clock_back: bool = False,
    ) -> None:
        self._resources = ExitStack()
        self._runtime = self._resources.enter_context(
            open_runtime(data, lambda first, outputs: deliver(list(enumerate(outputs, first))), condemned)
        )
        if left_behind := self._runtime.in_hand.left_behind:
            logger.warning(left_behind)
        self._engine = self._runtime.engine
        self._stored_work = StoredWork()
        self._ahead = AheadWatch(self._engine)
        if set_clock_back:
            self._ahead.set_back(wall_clock())
        self._thread = threading.Thread(target=self._run, name="engine", daemon=True)
        self._position = 0
        self._sweep_is_behind = False

        self._wake = threading.Condition()  # guards what follows
        self._lanes = Lanes()
        self._calls: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._latest = 0
        self._stopping = False

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def start(self) -> None:
        """Returns once what an earlier process left in the outbox has been delivered."""
        self._thread.start()
        await self._call(lambda: None)

    async def stop(self) -> None:
        """Finishes the inputs that were accepted, and closes the folder. Timers and sliced work stay stored."""
        with self._wake:
            self._stopping = True
            self._wake.notify()
        if self._thread.is_alive():
            await asyncio.to_thread(self._thread.join)
        self._resources.close()

    async def submit(self, lane: LiveLane, values: Sequence[bytes]) -> None:
        """Returns once these inputs, each a JSON event, and all that they caused at once are durable."""
        with self._wake:
            submission = Submission(self._now(), values)
            self._admit(submission.durable)
            self._lanes.add(lane, submission)
        await asyncio.wrap_future(submission.durable)

    async def install(self, workspace: Json) -> None:
        """Publishes a checked workspace file. Raises `Rejection` if the workspace would have too many workflows."""
        await self._call(lambda: self._runtime.install(workspace, wall_clock()))

    async def set_platform(self, document: Json) -> None:
        """Puts a checked platform file in force."""
        await self._call(lambda: self._engine.set_platform(document, wall_clock()))

    async def gauges(self) -> Gauges:
        return await self._call(self._engine.gauges)

    async def _call(self, function: Callable[[], T]) -> T:
        result: Future[T] = Future()
        with self._wake:
            self._admit(result)
            self._calls.append((function, result))
        return await asyncio.wrap_future(result)

    def _admit(self, future: Future[Any]) -> None:
        if self._stopping:
            raise EngineStopped("The engine is shutting down.")
        future.set_running_or_notify_cancel()  # from here on, a caller that gives up can't withdraw the work
        self._wake.notify()

    def _now(self) -> int:
        """The wall clock, held still while it is set back, so that arrival times follow the order of arrival."""
        self._latest = max(self._latest, wall_clock())
        return self._latest

    def _run(self) -> None:
        try:
            self._runtime.redeliver()
            while self._wait_for_work():
                self._run_batch()
        except BaseException as error:
            end_process(error)

    def _wait_for_work(self) -> bool:
        """False once the engine is to stop."""
        is_busy = self._engine.has_work or self._sweep_is_behind
        due = self._engine.next_due
        pause = IDLE_SECONDS if due is None else min(IDLE_SECONDS, (due - wall_clock()) / 1000)
        with self._wake:
            if not (self._lanes or self._calls or self._stopping or is_busy):
                self._wake.wait(pause)
            return bool(self._lanes or self._calls) or not self._stopping

    def _run_batch(self) -> None:
        engine = self._engine
        with self._wake:
            calls, self._calls = self._calls, deque()
            # The wall clock may not pass regular input that is still waiting.
            oldest, latest = self._lanes.oldest("regular"), self._now()
            batch = self._lanes.next_batch()

        engine.tick(oldest or latest)
        engine.note_real_time(latest)
        self._stored_work.begin_batch(latest, oldest - 1 if oldest else latest)
        self._ahead.look(wall_clock())
        results = []
        for function, result in calls:
            try:
                results.append((result, function()))
            except Rejection as rejection:
                result.set_exception(rejection)
        for lane, turns in batch.items():
            finished = self._take(turns, BATCH_UNITS if lane == "regular" else SHARE_UNITS)
            results += [(submission.durable, None) for submission in finished]
        self._stored_work.do(engine, SLICES_PER_BATCH)
        with self._wake:
            oldest_waiting = self._lanes.oldest()
        self._sweep_is_behind = engine.sweep(min(oldest_waiting or engine.clock, engine.clock))
        if any(batch.values()) or engine.has_changes:
            self._runtime.commit()

        for result, value in results:
            result.set_result(value)

    def _take(self, turns: list[Turn], units: int) -> list[Submission]:
        """Handles one lane's inputs while its share of the batch lasts. Gives the submissions that it has finished."""
        engine, finished = self._engine, []
        work_limit, is_full = engine.excess + units, False
        size_limit = engine.input_bytes + engine.output_bytes + BATCH_BYTES
        for turn in turns:
            with self._wake:
                overtakes = self._lanes.overtakes(turn)
            feed = Feed(turn.lane, {"topic": TOPICS[turn.lane], "partition": 0}, overtakes=overtakes)
            first = self._position
            for value in turn.values:
                before = engine.excess
                engine.handle(feed, self._position, turn.submission.at, value)
                self._position += 1
                if engine.excess - before >= LONG_UNITS:
                    self._stored_work.note_long_piece()
                if is_full := engine.excess >= work_limit or engine.input_bytes + engine.output_bytes >= size_limit:
                    break
            with self._wake:
                if self._lanes.took(turn, self._position - first):
                    finished.append(turn.submission)
            if is_full:
                break
        return finished
