"""Feeds the same recorded lines to two engines, on temporary stores, in step with each other."""

from collections import Counter, deque
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Final, Self

from flowbrake.backtest.comparison import Comparison, Side
from flowbrake.backtest.results import Results, StandIn
from flowbrake.leaps import Leaps
from flowbrake.processors.language import compile_workspace
from flowbrake.processors.model.events import SET_PLATFORM, whole_number_as_text
from flowbrake.processors.model.port import Json, Output
from flowbrake.streams.embedded.replay import Line, Replay
from flowbrake.streams.embedded.runtime import open_runtime

# Replayed, these would replace the versions that are being compared, or their terms.
DEFINING_COMMANDS: Final = ("workflow.publish", "workflow.delete", "policy.set", "workspace.delete", SET_PLATFORM)
MAX_LINES_AHEAD: Final = 100_000


class Backtest:
    def __init__(self, old: Json, new: Json, *, examples: int = 3, platform: Json | None = None) -> None:
        """`old` and `new` are documents of one workspace, checked under that `platform`."""
        self.workspace: str = new["workspace"]
        self._platform = platform
        workflows = [each for version in (old, new) for each in compile_workspace(version, is_stored=True).values()]
        self.comparison = Comparison(examples, frozenset(workflow.id for workflow in workflows if workflow.watches))
        self.attempts: dict[Side, Counter[str]] = {"old": Counter(), "new": Counter()}
        """Those of `try` steps, by whether their result was `recorded` or `assumed`."""
        self.inputs = 0
        self.left_out: Counter[str] = Counter()
        self.span: tuple[int, int] | None = None
        """The earliest and the latest arrival."""
        self._versions: dict[Side, Json] = {"old": old, "new": new}
        self._leaps = [Leaps(old), Leaps(new)]
        timeouts = (step.model.timeout for workflow in workflows for step in workflow.steps if step.kind.attempts)
        self._results = Results(max(timeouts, default=0))
        self._ahead: deque[Line] = deque()
        self._replays: list[Replay | StandIn] = []
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        self._replays = [self._open(side) for side in self._versions]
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
        for leaps in self._leaps:
            leaps.check_lines(kept)
        if self._results.reach:
            kept = self._with_their_results_in_sight(kept, self.span[1])
        self._replay(kept)

    def finish(self, until: int | None = None) -> None:
        """Without `until`, the clock stops at the last input, and what is then waiting stays so."""
        for leaps in self._leaps:
            leaps.check_until(until)
        self._replay(list(self._ahead))
        for replay in self._replays:
            replay.finish(until)
        self.comparison.compare_the_rest()

    def _with_their_results_in_sight(self, lines: list[Line], latest: int) -> list[Line]:
        """Those whose turn it is. The others wait until the recording has shown what became of their attempts."""
        self._results.note(lines)
        ahead, ready = self._ahead, []
        ahead += lines
        while ahead and (ahead[0].at + self._results.reach < latest or len(ahead) > MAX_LINES_AHEAD):
            ready.append(ahead.popleft())
        return ready

    def _replay(self, lines: list[Line]) -> None:
        if lines:
            for replay in self._replays:
                replay.take(lines)
            self._results.forget_before(lines[-1].at)
            self.comparison.compare_finished()

    def _open(self, side: Side) -> Replay | StandIn:
        def deliver(_first: int, outputs: list[Output]) -> None:
            self.comparison.take(side, outputs)
            if self._results.reach:
                host.hear(outputs)

        runtime = self._cleanup.enter_context(open_runtime(None, deliver))
        replay = Replay(runtime, self._versions[side], "recording", self._platform)
        host = StandIn(replay, runtime.engine, self._results, self.attempts[side])
        return host if self._results.reach else replay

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
