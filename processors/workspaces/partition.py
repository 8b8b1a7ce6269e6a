"""What the workspaces of one partition share: the rows, the clock, the agenda and the outputs gathered so far."""

from collections.abc import Callable
from typing import Final, TypedDict

from flowbrake.processors.definitions.language import Language
from flowbrake.processors.definitions.platform import Platform
from flowbrake.processors.model.clock import format_moment, format_time
from flowbrake.processors.model.limits import UNIT_BYTES
from flowbrake.processors.model.port import Json, Output, Stray
from flowbrake.processors.tables.expiry import Expiry
from flowbrake.processors.tables.packs import FIRST_FORMAT_WITH_PACKS
from flowbrake.processors.tables.table import Owner, Table
from flowbrake.processors.workspaces.agenda import Agenda
from flowbrake.state.overlay import Overlay
from flowbrake.state.store import Store, require_readable


class PartitionRow(TypedDict, total=False):
    format: int
    clock: int
    turns: int
    executions: dict[str, int]
    breakers: dict[str, int]
    set_backs: list[list[int]]
    stopped: int
    erasures: int
    packs: int
    last_pack: int


PARTITION: Final = Table[PartitionRow]("P")
PLATFORM: Final = Table[Json]("0")  # as it was written


class Partition(Owner):
    def __init__(
        self, overlay: Overlay, language: Language, owns: Callable[[str], bool] | None, sweeps: bool, format: int
    ) -> None:
        super().__init__(overlay, Expiry(overlay, sweeps), "")
        row = PARTITION.get(self, PARTITION.key("")) or {}
        self.format = max(format, row.get("format", 0))
        require_readable(self.format, "The stored state")
        self.packs.is_on = sweeps and self.format >= FIRST_FORMAT_WITH_PACKS
        self.packs.count, self.packs.last = row.get("packs", 0), row.get("last_pack", 0)
        self.language = language
        self.platform = Platform(language, PLATFORM.get(self, PLATFORM.key("")) or {}, is_stored=True)
        self.owns = owns
        self.agenda = Agenda(self)
        self.clock: int = row.get("clock", 0)
        self.set_backs: list[list[int]] = row.get("set_backs", [])  # each [the clock then, by how much]
        self.set_back = sum(moved for _, moved in self.set_backs)  # how far `clock` and every stored time are ahead
        self.real_time = 0  # as a live runtime last gave it; far ahead of the work in hand after an outage
        self.turns: int = row.get("turns", 0)
        self.executions: dict[str, int] = dict(row.get("executions", {}))
        self.breakers: dict[str, int] = dict(row.get("breakers", {}))
        self.stopped: int = row.get("stopped", 0)
        self.erasures: int = row.get("erasures", 0)
        self.outputs: list[Output] = []
        self.output_bytes = 0
        self.strays: list[Stray] = []
        self.facts: list[tuple[bytes, bytes | None]] = []
        self.spent = 0  # units of work, ever rising
        self.written = 0  # bytes sent and stored, ever rising
        self.allowance = 0  # the value of `spent` at which the work in hand must leave a continuation
        self._time = -1
        self._time_text = ""

    def savepoint(self) -> None:
        self.expiry.savepoint()
        row: PartitionRow = {
            "format": self.format,
            "clock": self.clock,
            "turns": self.turns,
            "executions": dict(sorted(self.executions.items())),
            "breakers": dict(sorted(self.breakers.items())),
        }
        if self.set_backs:
            row["set_backs"] = self.set_backs
        if self.stopped:
            row["stopped"] = self.stopped
        if self.erasures:
            row["erasures"] = self.erasures
        if self.packs.last or self.packs.count:
            row["packs"], row["last_pack"] = self.packs.count, self.packs.last
        PARTITION.put(self, PARTITION.key(""), row)
        self.overlay.savepoint()

    def save_platform(self, platform: Platform) -> None:
        self.platform = platform
        PLATFORM.put(self, PLATFORM.key(""), platform.document)

    def end_piece(self) -> None:
        """Of work: an input, a timer or a slice of a job."""
        self.packs.end_piece()
        self.overlay.cool()

    def set_clock_back(self, moved: int) -> None:
        """No stored time changes. From now on, times gain this much on their way in and lose it on their way out."""
        self.set_backs = [*self.set_backs, [self.clock, moved]]
        self.set_back += moved

    def moment_text(self, time: int, seen_from: int) -> str:
        return format_moment(time - self.set_back, seen_from - self.set_back)

    def time_text(self, time: int) -> str:
        time -= self.set_back
        if time != self._time:
            self._time, self._time_text = time, format_time(time)
        return self._time_text

    def emit(self, topic: str, key: bytes, value: bytes, label: str) -> None:
        self.outputs.append((topic, key, value, label))
        self.output_bytes += len(value)
        self.written += len(value)
        self.spent += 1 + len(value) // UNIT_BYTES

    @property
    def may_go_on(self) -> bool:
        return self.spent < self.allowance


def stored_erasures(store: Store) -> int:
    """For a store that no engine runs on."""
    count: int = (Overlay(store).get(PARTITION.key("")) or {}).get("erasures", 0)
    return count


def tally(gauge: dict[str, int], name: str, change: int) -> None:
    count = gauge[name] = gauge.get(name, 0) + change
    if not count:
        del gauge[name]
