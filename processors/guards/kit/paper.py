"""A loop as `check` goes round it on paper, and what a guard can say of it."""

from typing import Literal, NamedTuple

from flowbrake.processors.definitions.program import Trigger, Workflow
from flowbrake.processors.definitions.step import Step


class Lap(NamedTuple):
    """One start on the way round."""

    workflow: Workflow
    trigger: Trigger | None = None
    """None for a start by a step."""
    by_own_step: bool = False
    on_path: bool = False
    depth: int = 1
    cascade_starts: int = 0
    """Those of depth 2 or more before it."""
    runs_in_chain: int = 0
    runs_on_record: int = 0
    has_run: bool = False
    """On any record."""
    rewrites_value: bool = False
    """Its event reports a value that the field already had."""


class Leg(NamedTuple):
    """One link of the loop: an execution of `running` takes `steps`, and one of them leads on."""

    running: Workflow
    steps: list[Step]
    starts: Workflow | None
    """None for a hand-off."""
    keeps_lineage: bool
    least_wait: float


class Foresight(NamedTuple):
    """The guard ends the loop: `surely`, only if it is `fast`, or only if the host reports `old` values."""

    reason: str
    when: Literal["surely", "fast", "old"]
    words: str = ""
    window: int | None = None
    """For a fast loop: `laps` must fit in this, and `words` then follow that."""
    laps: int = 1
    holds: bool = False
    """For a sure one: the start is held and an admin is told, where otherwise it is skipped."""


def if_fast(reason: str, window: int | None, laps: int = 1, words: str = "") -> Foresight | None:
    """Nothing, where the window is off."""
    return None if window is None else Foresight(reason, "fast", words, window, laps)
