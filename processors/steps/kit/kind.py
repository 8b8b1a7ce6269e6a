"""A kind of step: what `StepKind` tells the compiler and the analysis, and how it runs."""

from collections.abc import Callable
from dataclasses import dataclass

from flowbrake.processors.definitions.paths import Context
from flowbrake.processors.definitions.program import Trigger
from flowbrake.processors.definitions.step import Step, StepKind
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.work import Meter
from flowbrake.processors.steps.kit.run import Frame, Run
from flowbrake.processors.workspaces.workspace import Workspace

Handler = Callable[[Run, Frame, Step], bool]
"""Runs one step and moves the frame on; or parks or finishes the execution, and returns False."""


@dataclass(kw_only=True)
class Hearing:
    """How an event ends the wait of an execution that stands at a step of this kind."""

    find: Callable[[Workspace, Event, list[Trigger]], list[str]]
    """The prefixes given to `listen` by those that the event may wake, given the triggers that intercept it."""
    accepts: Callable[[Event, Context, Step, Meter], bool] | None = None
    """Given its answers and the step at which it stands, which an edit may have given another kind."""
    event_type: str | None = None
    """The type that it listens for, where that isn't each step's own `awaits`."""
    takes_event: bool = False
    """An event that it accepts wakes no other, and starts nothing."""


@dataclass(kw_only=True)
class Kind(StepKind):
    run: Handler
    hearing: Hearing | None = None
    conclude: Callable[[Execution, Step, Event | None], None] | None = None
    """Its wait has ended: by that event or, with None, by its time."""
