"""Keeps back the steps of what is paused, and hands them over in order once it is resumed.

Kept steps stay where they are, in Kafka or on the server, so there may be any number. Reading goes on past them, and a
`Mark` for each workflow says between which positions they lie. Marks are saved together with the host's place. On a
resume that stretch is read again, and until it is done the workspace's new steps are marked too, so none overtakes.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Final, Generic, NamedTuple, TypeVar

from .messages import Step
from .pauses import Pauses
from .pool import Backlog, Pool

STEPS_PER_ROUND: Final = 100
ROUNDS_AT_ONCE: Final = 4
"""Each takes turns with the live steps, which so wait for no more than this many, however many workspaces resume."""
THE_END: Final = 2**63

Stream = TypeVar("Stream", bound=Hashable)


class Stretch(NamedTuple):
    steps: list[tuple[int, Step]]
    """Those of one workspace, each after its position."""
    end: int
    """The first position that it doesn't cover."""


@dataclass
class Mark:
    """The workflow's steps from `first` to `last` are yet to be handed over, but for those in `done`."""

    workspace: str
    workflow: str
    first: int
    last: int
    done: set[int] = field(default_factory=set)

    def owes(self, position: int) -> bool:
        return self.first <= position <= self.last and position not in self.done

    def written(self, place: int) -> list[object]:
        """What lies from `place` on is read again in any case, and may not have finished."""
        last = min(self.last, place - 1)
        done = sorted(position - self.first for position in self.done if position <= last)
        return [self.workspace, self.workflow, self.first, last - self.first, done]

    @classmethod
    def read(cls, written: object) -> "Mark":
        match written:
            case [str(workspace), str(workflow), int(first), int(span), list(done)] if all(
                isinstance(each, int) for each in done
            ):
                return cls(workspace, workflow, first, first + span, {first + each for each in done})
        raise ValueError("That is no mark of kept steps.")


@dataclass(frozen=True)
class Keeping:
    """What the keepers of one call to `consume` share."""

    pauses: Pauses
    pool: Pool
    seconds: float
    """For the steps in hand to finish, when the host stops."""
    rounds: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(ROUNDS_AT_ONCE))


class Keeper(Generic[Stream]):
    """Stands between one stream and `live`, whose places are the stream and the next position to read."""

    def __init__(
        self,
        keeping: Keeping,
        live: Backlog[tuple[Stream, int]],
        stream: Stream,
        read_again: Callable[[str, int], Awaitable[Stretch]],
        marks: Iterable[Mark],
    ) -> None:
        self._keeping, self._pauses = keeping, keeping.pauses
        self._live, self._stream, self._read_again = live, stream, read_again
        self._marks: dict[str, dict[str, Mark]] = {}
        for mark in marks:
            self._marks.setdefault(mark.workspace, {})[mark.workflow] = mark
        self._catching_up: dict[str, asyncio.Task[None]] = {}
        self._rounds: dict[Backlog[int], set[int]] = {}
        """Each with the positions that were taken back from it."""
        self._stopping = False
        self._pauses.listeners.append(self._reconsider)
        self._reconsider()

    def add(self, items: Iterable[tuple[int, Step | None]]) -> None:
        """Takes what was read, each item after its position."""
        sifted = [
            (None if not step or self._takes(step, position) else step, (self._stream, position + 1))
            for position, step in items
        ]
        self._live.add(*sifted, stream=self._stream)

    def marks_before(self, place: int) -> list[Mark]:
        """Oldest first."""
        marks = (mark for marks in self._marks.values() for mark in marks.values() if mark.first < place)
        return sorted(marks, key=lambda mark: mark.first)

    def forget_from(self, position: int) -> None:
        """For a stream that was made anew, where the old positions mean nothing."""
        for marks in self._marks.values():
            for mark in [mark for mark in marks.values() if mark.last >= position]:
                del marks[mark.workflow]

    async def stop(self, *, patiently: bool = False) -> None:
        """Hands over no more, and lets the steps in hand finish. It still keeps steps back, until `close`."""
        self._stopping = True
        if patiently:
            await asyncio.gather(*(backlog.drain(0) for backlog in self._rounds))
        tasks = list(self._catching_up.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def close(self) -> None:
        self._pauses.listeners.remove(self._reconsider)

    def _takes(self, step: Step, position: int) -> bool:
        if self._pauses.drops(step):
            return True
        if not (self._pauses.holds(step.workspace, step.workflow) or step.workspace in self._catching_up):
            return False
        marks = self._marks.setdefault(step.workspace, {})
        mark = marks.setdefault(step.workflow, Mark(step.workspace, step.workflow, position, position))
        mark.first, mark.last = min(mark.first, position), max(mark.last, position)
        return True

    def _reconsider(self) -> None:
        for workspace in self._marks.keys() - self._catching_up.keys():
            if self._due(workspace) and not self._stopping:
                self._catching_up[workspace] = asyncio.create_task(self._catch_up(workspace))
        for backlog, taken_back in self._rounds.items():
            taken_back.update(backlog.withdraw(lambda step, _: self._is_unwanted(step)))
        self._live.withdraw(lambda step, place: place[0] == self._stream and self._takes(step, place[1] - 1))
        # Steps run side by side, so some that lie after a withdrawn one have begun.
        for step, (stream, place) in self._live.begun():
            if stream == self._stream and (mark := self._marks.get(step.workspace, {}).get(step.workflow)):
                mark.done.add(place - 1)

    def _is_unwanted(self, step: Step) -> bool:
        return self._pauses.holds(step.workspace, step.workflow) or self._pauses.drops(step)

    def _due(self, workspace: str) -> dict[str, Mark]:
        marks = self._marks[workspace]
        return {workflow: mark for workflow, mark in marks.items() if not self._pauses.holds(workspace, workflow)}

    def _start(self, workspace: str) -> int | None:
        return min((mark.first for mark in self._due(workspace).values()), default=None)

    async def _catch_up(self, workspace: str) -> None:
        try:
            while not self._stopping and (start := self._start(workspace)) is not None:
                async with self._keeping.rounds:
                    stretch = await self._read_again(workspace, start)
                    if start == self._start(workspace) and not self._stopping:  # else a pause changed meanwhile
                        await self._hand_over(workspace, stretch)
        except Exception as error:
            self._keeping.pool.fail(error)
        else:
            if not self._stopping:  # or new steps would overtake those that are left
                del self._catching_up[workspace]
                if not self._marks[workspace]:
                    del self._marks[workspace]

    async def _hand_over(self, workspace: str, stretch: Stretch) -> None:
        due = self._due(workspace)
        owed = {
            position: step
            for position, step in stretch.steps
            if step.workflow in due and due[step.workflow].owes(position) and not self._pauses.drops(step)
        }
        # A mark may grow during the round, by steps that this stretch has too.
        reached = {workflow: min(stretch.end, mark.last + 1) for workflow, mark in due.items()}
        await self._run(dict(list(owed.items())[:STEPS_PER_ROUND]), due)
        for position, step in owed.items():
            if due[step.workflow].owes(position):
                reached[step.workflow] = min(reached[step.workflow], position)
        for workflow, mark in due.items():
            mark.first = max(mark.first, reached[workflow])
            mark.done = {position for position in mark.done if position >= mark.first}
            if mark.first > mark.last:
                self._marks[workspace].pop(workflow, None)

    async def _run(self, steps: dict[int, Step], marks: dict[str, Mark]) -> None:
        backlog: Backlog[int] = Backlog(self._keeping.pool)
        taken_back = self._rounds[backlog] = set[int]()

        def note_progress() -> None:
            for position in set(backlog.passed()) - taken_back:
                marks[steps[position].workflow].done.add(position)

        self._live.run_elsewhere({(self._stream, position + 1) for position in steps})
        try:
            for position, step in steps.items():
                backlog.add((step, position), stream=position)  # so that each is passed as soon as it has finished
            while backlog:
                await backlog.progress()
                note_progress()
        finally:
            await backlog.close(self._keeping.seconds)
            note_progress()
            del self._rounds[backlog]
