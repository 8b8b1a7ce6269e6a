"""A compiled step, and what the compiler, the guards, `check` and the simulator know of its kind."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final, Literal, NamedTuple, get_args

from flowbrake.processors.definitions.conditions import Condition
from flowbrake.processors.definitions.problems import Path
from flowbrake.processors.definitions.readings import Reading
from flowbrake.processors.definitions.templates import Template
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import to_json

NOTHING: Final[dict[str, str]] = {}


class Report(NamedTuple):
    """The event with which a host tells that it has carried out a step."""

    event: str
    repeats: dict[str, str] = NOTHING
    """Keys of the event's data, each with the step's parameter that it repeats."""
    on_new_record: bool = False


@dataclass(kw_only=True)
class StepKind:
    model: Any
    """The pydantic model of the step as it is written. Its `do` names the kind."""
    prepare: Callable[["Step"], None] | None = None
    """Fills in what the compiled step needs from `step.model`."""
    verify: Callable[["Step", list["Step"]], str | None] | None = None
    """Given the whole program, why the step can't be published."""
    condition: str | None = None
    """The key under which it has one."""
    branches: bool = False
    """Its model has the lists of steps `then` and `otherwise`."""
    attempts: bool = False
    """Its model has one `action`, which is compiled as the step after it, and the list `otherwise`."""
    waits: bool = False
    calls: Literal["hand_off", "start"] | None = None
    """How it runs `model.workflow`."""
    cap: str | None = None
    """For a step that the host carries out, the hourly cap that it counts against."""
    sender: Literal["system", "ai"] | None = None
    """For a step that a person outside will read."""
    report: Report | None = None
    sent_as: str | None = None
    """The kind that the host is told, where that isn't its own."""

    @property
    def do(self) -> str:
        return str(get_args(self.model.model_fields["do"].annotation)[0])


class Step:
    """`next`, `then`, `otherwise` and `target` are indexes into the program; its length is the end."""

    def __init__(self, kind: StepKind, index: int, id: str, spec: Json, model: Any, path: Path) -> None:
        self.kind = kind
        self.index = index
        self.id = id
        self.do = sys.intern(spec["do"])
        self.sent_as = kind.sent_as or self.do
        self.spec = spec
        self.model = model
        self.path = path
        self.named: bool = model.id is not None
        self.cap = kind.cap
        self.creates_a_record = kind.report is not None and kind.report.on_new_record
        self.id_json = to_json(id)
        self.sender_json = sys.intern(to_json(kind.sender))
        self.entry: Json = {"id": id, "do": self.do, "status": "ok", "reason": None}
        self.entry_json = to_json(self.entry)
        self.entry_bytes = len(self.entry_json.encode())
        self.reading: Reading | None = None  # of its condition, made when that is first logged

        # Set by the compiler.
        self.next = 0
        self.then: int | None = None
        self.otherwise: int | None = None
        self.target: int | None = None
        self.sibling: int | None = None  # the one written next in the same list
        self.enclosing: list[tuple[str, str]] = []  # (branch, arm), from the outside in
        self.tried_by: Step | None = None  # for the action of a `try`, at which no execution ever stands
        self.condition: Condition | None = None
        self.weight = 0  # the units that its placeholders cost, whatever they are filled with

        # Set by its kind's `prepare`.
        self.params = Template(None)
        self.subject: Template | None = None
        self.jumps_to: str | None = None  # the id of `target`
        self.reaches_next = True
        self.length: int | None = None  # of a wait that always takes the same time
        self.calendar: str | None = None
        self.awaits: str | None = None  # the type of event that ends its wait

    def count_placeholders(self) -> int:
        return len(self.params.lookups) + (0 if self.subject is None else len(self.subject.lookups))

    def successors(self) -> list[int]:
        if self.then is not None and self.otherwise is not None:
            return [self.then, self.otherwise]
        targets = [] if self.target is None else [self.target]
        return [*targets, self.next] if self.reaches_next else targets
