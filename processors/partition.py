"""What the workspaces of one partition share: the rows, the clock, the agenda and the outputs gathered so far."""

from collections.abc import Callable

from flowbrake.processors import keys
from flowbrake.processors.agenda import Agenda
from flowbrake.processors.expiry import Expiry
from flowbrake.processors.model.clock import format_time
from flowbrake.processors.model.limits import UNIT_BYTES
from flowbrake.processors.model.port import Json, Output, Stray
from flowbrake.state.overlay import Overlay
from flowbrake.state.store import FORMAT_VERSION, require_readable


class Partition:
    def __init__(self, state: Overlay, owns: Callable[[str], bool] | None, sweeps: bool) -> None:
        row: Json = state.get(keys.PARTITION) or {}
        require_readable(row.get("format", FORMAT_VERSION), "The stored state")
        self.state = state
        self.owns = owns
        self.expiry = Expiry(state, sweeps)
        self.agenda = Agenda(state)
        self.clock: int = row.get("clock", 0)
        self.turns: int = row.get("turns", 0)
        self.executions: dict[str, int] = dict(row.get("executions", {}))
        self.breakers: dict[str, int] = dict(row.get("breakers", {}))
        self.outputs: list[Output] = []
        self.output_bytes = 0
        self.strays: list[Stray] = []
        self.facts: list[tuple[bytes, bytes]] = []
        self.spent = 0  # units of work, ever rising
        self.allowance = 0  # the value of `spent` at which the work in hand must leave a continuation
        self._time = -1
        self._time_text = ""

    def savepoint(self) -> None:
        row = {
            "format": FORMAT_VERSION,
            "clock": self.clock,
            "turns": self.turns,
            "executions": dict(sorted(self.executions.items())),
            "breakers": dict(sorted(self.breakers.items())),
        }
        self.state.put(keys.PARTITION, row)
        self.expiry.savepoint()
        self.state.savepoint()

    def time_text(self, time: int) -> str:
        if time != self._time:
            self._time, self._time_text = time, format_time(time)
        return self._time_text

    def emit(self, topic: str, key: bytes, value: bytes, label: str) -> None:
        self.outputs.append((topic, key, value, label))
        self.output_bytes += len(value)
        self.spent += 1 + len(value) // UNIT_BYTES

    @property
    def may_go_on(self) -> bool:
        return self.spent < self.allowance


def tally(gauge: dict[str, int], name: str, change: int) -> None:
    count = gauge[name] = gauge.get(name, 0) + change
    if not count:
        del gauge[name]
