"""Inputs that bring their own times, taken in the order written. All slices of work finish before the next input."""

from collections.abc import Sequence
from typing import Any, Final, NamedTuple

from flowbrake.processors.commands.catalog import COMMAND_TYPES
from flowbrake.processors.model.events import BY_OPERATOR, BadInput, read_document, read_event
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.port import Feed, Json
from flowbrake.streams.clocks import wall_clock
from flowbrake.streams.embedded.runtime import Runtime
from flowbrake.streams.in_hand import POSITION
from flowbrake.streams.naming import LINE

# Lines may be out of order, so rows are kept for this long after the clock has passed them.
SWEEP_LAG: Final = DAY
# Slices may change rows and emit nothing, so the size of the outputs alone doesn't bound a batch.
BATCH_SLICES: Final = 64


class Refusal(NamedTuple):
    reason: str
    detail: str


class Line(NamedTuple):
    number: int
    at: int
    value: bytes
    parsed: Any = None
    """The JSON in `value`, or None to leave the parsing to the engine."""
    refusal: Refusal | None = None
    """Set where the reader already knows that this is a dead letter."""


def refusal_of(value: bytes, parsed: Any) -> Refusal | None:
    """What the engine would say of a line."""
    try:
        document = read_document(value, parsed=parsed)
        read_event(document, value, is_command=str(document.get("type")) in COMMAND_TYPES)
    except BadInput as error:
        return Refusal(error.reason, error.detail)
    return None


class Replay:
    """Each method leaves its work committed and its outputs delivered.

    The workspace is published at the time of the first line, so the outputs don't depend on when a file is run.
    """

    def __init__(self, runtime: Runtime, workspace: Json, file: str, platform: Json | None = None) -> None:
        self._platform = platform
        self._unpublished: Json | None = workspace
        self._runtime = runtime
        self._engine = runtime.engine
        self._feed = Feed("mixed", {"file": file}, "line")
        self._condemned = runtime.condemned.positions(LINE)

    def take(self, lines: Sequence[Line]) -> None:
        if lines:
            self._publish(lines[0].at)
        runtime, engine, feed = self._runtime, self._engine, self._feed
        noted: Any = runtime.in_hand.numbers
        runtime.in_hand.take_from(LINE)
        for number, at, value, parsed, refusal in lines:
            noted[POSITION] = number
            if self._condemned and number in self._condemned:
                refusal = Refusal(BY_OPERATOR.reason, BY_OPERATOR.detail)
            if refusal is not None:
                engine.reject(feed, number, at, value, *refusal)
            else:
                if engine.has_work or ((due := engine.next_due) is not None and due <= at):
                    self._settle(engine.clock if refusal_of(value, parsed) else at)  # a dead letter ends no wait
                engine.handle(feed, number, at, value, (), parsed)
            if runtime.batch_is_full:
                runtime.commit()
        runtime.in_hand.take_from("")
        self._settle(engine.clock)
        self._sweep_and_commit(engine.clock - SWEEP_LAG)

    def advance(self, until: int, *, sweep_lag: int = SWEEP_LAG) -> None:
        """Moves the clock on, firing each timer on the way."""
        self._settle(until)
        self._engine.tick(until)
        self._sweep_and_commit(self._engine.clock - sweep_lag)

    def finish(self, until: int | None = None) -> None:
        """After the last line."""
        self._publish(self._engine.clock or until or wall_clock())
        if until is None:
            self.advance(self._engine.clock)
        else:  # the caller has said that this time has come, so no line from before it is expected
            self.advance(until, sweep_lag=0 if self._runtime.durable else SWEEP_LAG)

    def _publish(self, at: int) -> None:
        if self._unpublished is not None:
            if self._platform is not None:
                self._engine.set_platform(self._platform, at)
            self._runtime.install(self._unpublished, at)
            self._unpublished = None

    def _settle(self, until: int) -> None:
        for slices, _ in enumerate(self._engine.settle(max(until, self._engine.clock)), 1):
            if self._runtime.batch_is_full or slices % BATCH_SLICES == 0:
                self._runtime.commit()

    def _sweep_and_commit(self, horizon: int) -> None:
        slices = 0
        while self._engine.sweep(horizon):
            slices += 1
            if slices % BATCH_SLICES == 0:
                self._runtime.commit()
        self._runtime.commit()
