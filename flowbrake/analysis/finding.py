"""What the analysis has to say, and the small pieces of wording that its sentences share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from flowbrake.printable import printable
from flowbrake.processors.model.port import Json

Kind = Literal["loop", "depth", "handoff", "jump", "double_message", "field_conflict", "slip", "path", "schedule"]
NoteKind = Literal["window", "timer", "placeholder", "id", "yaml", "path", "schedule"]

NAMES_SHOWN = 6


@dataclass(frozen=True)
class Finding:
    """Something that can be published, but probably won't do what its author meant."""

    kind: Kind | NoteKind
    workflows: tuple[str, ...]
    detail: str

    def as_json(self) -> Json:
        return {"kind": self.kind, "workflows": list(self.workflows), "detail": self.detail}

    def __str__(self) -> str:
        return printable(f"{self.kind}: {self.detail}")


def listed(names: Sequence[str], joiner: str = "and") -> str:
    """`a, b and c`, cut short where there are many."""
    if len(names) > NAMES_SHOWN:
        names = [*names[: NAMES_SHOWN - 1], f"{len(names) - NAMES_SHOWN + 1:,} more"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {joiner} {names[-1]}"
