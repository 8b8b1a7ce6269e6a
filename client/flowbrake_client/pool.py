"""Runs steps side by side, each record's in order, and knows how far a host may say that it has come.

A `Backlog` holds the steps of one lane as they were read, with the places that reading would go on from. A place is
passed only once every step before it in its stream, which on Kafka is a partition, has finished. The backlogs of a
`Pool` take turns for its free handlers.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Container, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any, Final, Generic, NoReturn, TypeVar

from .base import ClientError, StepHandler
from .messages import Step

# How far a backlog reads past its oldest unfinished step. It bounds memory, and what comes again after a crash.
READ_AHEAD: Final = 1000

Place = TypeVar("Place")


class _State(Enum):
    WAITING = auto()
    RUNNING = auto()
    FINISHED = auto()
    GIVEN_UP = auto()


@dataclass(eq=False)
class _Job:
    stream: Hashable
    step: Step | None
    place: Any
    state: _State
    runs_elsewhere: bool = False


class Pool:
    def __init__(self, handler: StepHandler, concurrency: int) -> None:
        if concurrency < 1:
            raise ValueError(f"concurrency must be at least 1, not {concurrency!r}.")
        self._handler = handler
        self._concurrency = concurrency
        self.backlogs: deque[list[_Job]] = deque()
        self.running: dict[tuple[str, str], tuple[_Job, asyncio.Task[None]]] = {}
        self.error: BaseException | None = None
        self._changed = asyncio.Event()

    async def failure(self) -> NoReturn:
        """Raises what the first handler to fail raised. No step starts after that."""
        await self.until(lambda: self.error is not None)
        assert self.error is not None
        raise self.error

    def fail(self, error: BaseException) -> None:
        """As if a handler had raised it."""
        self.error = self.error or error
        self.advance()

    async def until(self, holds: Callable[[], bool], seconds: float | None = None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while not holds():
                    await self._changed.wait()

    def advance(self) -> None:
        while self.error is None and len(self.running) < self._concurrency and self._start_one():
            pass
        self.wake()

    def wake(self) -> None:
        self._changed.set()
        self._changed.clear()

    def _start_one(self) -> bool:
        """The oldest step whose record is free, which is therefore the oldest of that record."""
        for _ in range(len(self.backlogs)):
            self.backlogs.rotate()
            for job in self.backlogs[0]:
                if job.state is _State.WAITING and job.step:
                    record = (job.step.workspace, job.step.subject)
                    if record not in self.running:
                        task = asyncio.create_task(self._run(job.step))
                        task.add_done_callback(partial(self._ended, record))
                        job.state, self.running[record] = _State.RUNNING, (job, task)
                        return True
        return False

    async def _run(self, step: Step) -> None:
        await self._handler(step)

    def _ended(self, record: tuple[str, str], task: asyncio.Task[None]) -> None:
        job, _ = self.running.pop(record)
        error = ClientError("A handler was canceled by something else.") if task.cancelled() else task.exception()
        if job.state is _State.RUNNING:
            job.state = _State.FINISHED if error is None else _State.GIVEN_UP
            if self.error is None:
                self.error = error
        self.advance()


class Backlog(Generic[Place]):
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._jobs: list[_Job] = []
        pool.backlogs.append(self._jobs)

    def __len__(self) -> int:
        return len(self._jobs)

    def add(self, *items: tuple[Step | None, Place | None], stream: Hashable = None) -> None:
        """Each item is a step, the place after it, or both."""
        self._jobs += [_Job(stream, step, place, _State.WAITING if step else _State.FINISHED) for step, place in items]
        self._pool.advance()

    def passed(self) -> list[Place]:
        """Takes out the places that have no unfinished step before them, oldest first."""
        behind = [job for jobs in self._streams() for job in jobs[: _passable(jobs)]]
        self._remove(behind)
        self._pool.advance()
        return [job.place for job in behind if job.place is not None]

    def withdraw(self, chosen: Callable[[Step, Place], bool]) -> list[Place]:
        """The chosen steps that haven't begun never will, and their places can be passed. Gives those places."""
        jobs = [job for job in self._jobs if job.state is _State.WAITING and job.step and chosen(job.step, job.place)]
        for job in jobs:
            job.step, job.state = None, _State.FINISHED
        self._pool.wake()
        return [job.place for job in jobs]

    def run_elsewhere(self, places: Container[Place]) -> None:
        """Their steps were taken out, and now count as begun: a drain passes them, so that they don't come again."""
        for job in self._jobs:
            job.runs_elsewhere |= job.place in places

    def begun(self) -> list[tuple[Step, Place]]:
        return [(job.step, job.place) for job in self._jobs if job.step and job.state is not _State.WAITING]

    async def progress(self, seconds: float | None = None) -> None:
        """Waits until a place can be passed."""
        await self._pool.until(lambda: any(map(_passable, self._streams())), seconds)

    async def room(self) -> None:
        await self._pool.until(lambda: len(self) < READ_AHEAD)

    async def drain(self, seconds: float) -> None:
        """Finishes the steps that have begun, and for `seconds` those before them, so that none need come again."""
        self._remove(job for jobs in self._streams() for job in jobs[_untouched(jobs) :])
        await self._pool.until(lambda: self._pool.error is not None or not self._has(_State.WAITING), seconds)
        self._give_up(_State.WAITING)
        await self._pool.until(lambda: not self._has(_State.RUNNING))
        self._remove(job for jobs in self._streams() for job in jobs[_passable(jobs) :])

    async def close(self, seconds: float) -> None:
        """Drains, but cancels the handlers that still run after `seconds`."""
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.drain(seconds), seconds)
        finally:
            tasks = [task for job, task in self._pool.running.values() if job in self._jobs]
            self._give_up(_State.WAITING, _State.RUNNING)
            self._pool.backlogs = deque(jobs for jobs in self._pool.backlogs if jobs is not self._jobs)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            self._pool.advance()

    def _streams(self) -> Iterable[list[_Job]]:
        streams = defaultdict(list)
        for job in self._jobs:
            streams[job.stream].append(job)
        return streams.values()

    def _remove(self, jobs: Iterable[_Job]) -> None:
        gone = set(jobs)
        self._jobs[:] = [job for job in self._jobs if job not in gone]

    def _has(self, state: _State) -> bool:
        return any(job.state is state for job in self._jobs)

    def _give_up(self, *states: _State) -> None:
        for job in self._jobs:
            if job.state in states:
                job.state = _State.GIVEN_UP


def _passable(jobs: list[_Job]) -> int:
    """How many jobs of one stream lead up to its last place that has no unfinished step before it."""
    count = 0
    for index, job in enumerate(jobs):
        if job.state is not _State.FINISHED:
            break
        if job.place is not None:
            count = index + 1
    return count


def _untouched(jobs: list[_Job]) -> int:
    """The index of a stream's first step that follows a place, and from which on none has begun."""
    first = len(jobs)
    for index, job in reversed(list(enumerate(jobs))):
        if job.state is _State.WAITING:
            if index == 0 or jobs[index - 1].place is not None:
                first = index
        elif job.step or job.runs_elsewhere:
            break
    return first
