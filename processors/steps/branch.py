"""Runs one of two lists of steps, and then the step after the branch."""

from typing import Final, Literal

from pydantic import Field

from flowbrake.processors.definitions.models import NeededClause, StepModel, Steps
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.executions import budget, story
from flowbrake.processors.steps.kit.kind import Kind
from flowbrake.processors.steps.kit.run import Frame, Run


class Branch(StepModel):
    do: Literal["branch"]
    condition: NeededClause = Field(alias="if")
    then: Steps
    otherwise: Steps | None = Field(default=None, alias="else")


def _run(run: Run, frame: Frame, step: Step) -> bool:
    holds = step.condition is None or budget.holds(run.ws, run.ex, step.condition)
    if holds is None:
        return run.fail_over_budget(step, budget.TOO_MUCH_WORK)
    run.log(step, story.branched(run.ws, run.ex, step, holds))
    frame.at = (step.then if holds else step.otherwise) or 0
    return True


KIND: Final = Kind(model=Branch, condition="if", branches=True, run=_run)
