"""Ends a worker that can't go on. It has its own thread, so it also sees an event loop that is stuck.

Compiled code can keep that thread from running too. Then `faulthandler`'s timer, which needs no interpreter, prints
where each thread stands and exits with status 1. The next start names what was in hand.
"""

import faulthandler
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Final, NoReturn

from flowbrake.streams.in_hand import InHand, advice

UNUSABLE: Final = 2
LATE_SECONDS: Final = 10.0
LOOK_SECONDS: Final = 0.5


class Watchdog:
    """Knows what the worker is waiting for, and since when. aiokafka would retry most things for ever."""

    def __init__(self, stall_seconds: float, in_hand: InHand | None = None) -> None:
        self._stall_seconds = stall_seconds
        self._in_hand = in_hand or InHand()
        self._waits: dict[str, float] = {}

    def start(self) -> None:
        threading.Thread(target=self._watch, name="watchdog", daemon=True).start()

    def expect(self, what: str, since: float | None = None) -> None:
        self._waits[what] = time.monotonic() if since is None else since

    def forget(self, what: str) -> None:
        self._waits.pop(what, None)

    @contextmanager
    def waiting_for(self, what: str) -> Iterator[None]:
        self.expect(what)
        try:
            yield
        finally:
            self.forget(what)

    @property
    def late(self) -> str | None:
        """What the worker has waited too long for to be called healthy, though not yet long enough to end it."""
        return self._older_than(min(LATE_SECONDS, self._stall_seconds / 2))

    def _older_than(self, seconds: float) -> str | None:
        limit = time.monotonic() - seconds
        return next((what for what, since in self._waits.copy().items() if since < limit), None)

    def _watch(self) -> None:
        name = None
        while not (what := self._older_than(self._stall_seconds)):
            with suppress(OverflowError, RuntimeError):  # a timeout of centuries, no stderr, or no thread to spare
                faulthandler.dump_traceback_later(self._stall_seconds + LOOK_SECONDS, exit=True)  # replaces the last
            name = self._in_hand.name
            time.sleep(LOOK_SECONDS)
        sentence = f"The worker has waited {self._stall_seconds:g} s for {what}, and exits so that it can be restarted."
        if name and name == self._in_hand.name:  # and so not just passing through
            sentence += f" It was deciding {advice(name)}"
        abort(sentence)


def abort(sentence: str, status: int = UNUSABLE) -> NoReturn:
    """Exit at once. The commit is safe against kill -9, and an orderly stop could hang on whatever has failed."""
    try:
        print(f"Error: {sentence}", file=sys.stderr, flush=True)
    finally:  # the log may be on the disk that is full
        os._exit(status)
