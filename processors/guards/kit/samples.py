"""Tests one pair for many. A nightly job makes all its records look alike, and each test would cost a day's delay."""

from math import log2
from typing import Final, Literal, TypedDict

from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.guards.kit.rhythm import Suspicion
from flowbrake.processors.model.limits import HOUR
from flowbrake.processors.tables import naming
from flowbrake.processors.tables.table import ExpiringTable
from flowbrake.processors.workspaces.workspace import Workspace

SHORTEST_LAP: Final = HOUR  # below this, a test of each costs little
LAPS_KEPT: Final = 3

Finding = Literal["under test", "feed", "waits for us"]


class Sample(TypedDict, total=False):
    finding: Finding


SAMPLES: Final = ExpiringTable[Sample]("q", names=naming.by_workflow(naming.after_a_colon(naming.ends_in("source"))))
"""By workflow, the lap's size, and source."""


def key_of(start: Execution, suspicion: Suspicion) -> str:
    """Empty for a pair that is tested on its own."""
    if not suspicion.is_even or suspicion.lap < SHORTEST_LAP:
        return ""
    return SAMPLES.key(start.workflow.scope, f"{round(log2(suspicion.lap))}:{start.event.source}")


def finding(ws: Workspace, key: str) -> Finding | None:
    sample = SAMPLES.live(ws, key, ws.now) if key else None
    return None if sample is None else sample["finding"]


def record(ws: Workspace, key: str, suspicion: Suspicion, found: Finding) -> None:
    if key:
        sample = SAMPLES.edit(ws, key)
        sample["finding"] = found
        SAMPLES.keep(ws, key, sample, ws.now + LAPS_KEPT * suspicion.lap)
