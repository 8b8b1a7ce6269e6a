"""Ends the execution."""

from typing import Final, Literal

from flowbrake.processors.definitions.models import StepModel
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.executions import lifecycle
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import CANCELED
from flowbrake.processors.steps.kit.kind import Kind
from flowbrake.processors.steps.kit.run import Frame, Run

STOPPED: Final = Reason("stopped", CANCELED, "It reached a stop step")


class Stop(StepModel):
    do: Literal["stop"]


def _prepare(step: Step) -> None:
    step.reaches_next = False


def _run(run: Run, frame: Frame, step: Step) -> bool:
    run.log(step)
    lifecycle.finish(run.ws, run.ex, STOPPED.verdict(f"it reached the step `{step.id}`"))
    return False


KIND: Final = Kind(model=Stop, prepare=_prepare, run=_run)
