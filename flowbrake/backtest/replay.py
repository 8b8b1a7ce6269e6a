"""Feeds the same recorded lines to two engines, on temporary stores, in step with each other."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Final, Self

from flowbrake.backtest.comparison import Comparison, Side
from flowbrake.processors.model.events import whole_number_as_text
from flowbrake.processors.model.port import Json
from flowbrake.streams.embedded.replay import Line, Replay
from flowbrake.streams.embedded.runtime import Runtime, open_runtime

# Replayed, these would replace the versions that are being compared.
DEFINING_COMMANDS: Final = ("workflow.publish", "workflow.delete", "policy.set")


class Backtest:
    def __init__(self, old: Json, new: Json, *, examples: int = 3) -> None:
        """`old` and `new` are checked documents of one workspace."""
        self.workspace: str = new["workspace"]
        self.comparison = Comparison(examples)
        self.inputs = 0
        self.left_out: Counter[str] = Counter()
        self.span: tuple[int, int] | None = None
        """The earliest and the latest arrival."""
        self._versions: dict[Side, Json] = {"old": old, "new": new}
        self._replays: list[Replay] = []
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._replays = [Replay(self._open(side), version, "recording") for side, version in self._versions.items()]
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def take(self, lines: Iterable[Line]) -> None:
        kept = [line for line in lines if self._keeps(line)]
        if not kept:
            return
        times = [*(line.at for line in kept), *(self.span or ())]
        self.span = min(times), max(times)
        self.inputs += len(kept)
        for replay in self._replays:
            replay.take(kept)
        self.comparison.compare_finished()

    def finish(self, until: int | None = None) -> None:
        """Without `until`, the clock stops at the last input, and what is then waiting stays so."""
        for replay in self._replays:
            replay.finish(until)
        self.comparison.compare_the_rest()

    def _open(self, side: Side) -> Runtime:
        return self._cleanup.enter_context(open_runtime(None, lambda _, outputs: self.comparison.take(side, outputs)))

    def _keeps(self, line: Line) -> bool:
        """What is unusable is kept, for the engine to say so."""
        document = line.parsed if isinstance(line.parsed, dict) else {}
        workspace = whole_number_as_text(document.get("workspace"))
        if isinstance(workspace, str) and workspace not in ("", self.workspace):
            self.left_out["other_workspaces"] += 1
        elif document.get("type") in DEFINING_COMMANDS:
            self.left_out["defining_commands"] += 1
        else:
            return True
        return False
