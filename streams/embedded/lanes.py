"""Inputs that were accepted and are waiting for the engine, and the order in which they get their turn."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Final, Literal, NamedTuple

LiveLane = Literal["commands", "regular", "low"]

# Each lane has its own share of every batch, highest lane first. So none starves, and none waits more than a batch.
SHARES: Final[dict[LiveLane, int]] = {"commands": 100, "regular": 1000, "low": 250}


@dataclass
class Submission:
    at: int
    values: Sequence[bytes]
    taken: int = 0
    durable: Future[None] = field(default_factory=Future)


class Turn(NamedTuple):
    """A run of one submission's inputs."""

    lane: LiveLane
    submission: Submission
    values: Sequence[bytes]


class Lanes:
    """Not safe across threads by itself: the caller holds a lock."""

    def __init__(self) -> None:
        self._queues: dict[LiveLane, deque[Submission]] = {lane: deque() for lane in SHARES}

    def __bool__(self) -> bool:
        return any(self._queues.values())

    def add(self, lane: LiveLane, submission: Submission) -> None:
        self._queues[lane].append(submission)

    def oldest(self, *lanes: LiveLane) -> int | None:
        """When the input that has waited longest in these lanes, or in any, arrived."""
        return min((queue[0].at for lane in lanes or SHARES if (queue := self._queues[lane])), default=None)

    def next_batch(self) -> dict[LiveLane, list[Turn]]:
        """Each lane's share. An input goes on waiting until it is reported to `took`."""
        batch: dict[LiveLane, list[Turn]] = {lane: [] for lane in SHARES}
        for lane, room in SHARES.items():
            for submission in self._queues[lane]:
                if not room:
                    break
                values = submission.values[submission.taken : submission.taken + room]
                room -= len(values)
                batch[lane].append(Turn(lane, submission, values))
        return batch

    def overtakes(self, turn: Turn) -> bool:
        regular = self.oldest("regular")
        return regular is not None and regular < turn.submission.at

    def took(self, turn: Turn, count: int) -> bool:
        """True if that finishes its submission."""
        turn.submission.taken += count
        if turn.submission.taken < len(turn.submission.values):
            return False
        self._queues[turn.lane].popleft()
        return True
