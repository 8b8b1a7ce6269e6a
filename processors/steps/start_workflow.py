"""Starts another workflow on this record, as an execution of its own, once this one next waits or ends."""

from typing import Final, Literal

from flowbrake.processors.definitions.models import StepModel
from flowbrake.processors.definitions.problems import Id
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.definitions.templates import is_too_large
from flowbrake.processors.executions.execution import Child
from flowbrake.processors.executions.reasons import TOO_LARGE
from flowbrake.processors.model.lineage import MAX_PATH_WIDTH
from flowbrake.processors.steps.kit.calling import unstartable
from flowbrake.processors.steps.kit.kind import Kind
from flowbrake.processors.steps.kit.run import Frame, Run


class StartWorkflow(StepModel):
    do: Literal["start_workflow"]
    workflow: Id


def _run(run: Run, frame: Frame, step: Step) -> bool:
    ex, name = run.ex, step.model.workflow
    if (refusal := unstartable(run.ws.workflows.get(name), name)) is not None:
        return run.go_on_failed(step, *refusal)
    if is_too_large(ex.event.data):
        return run.fail(step, TOO_LARGE, "the event's data is too large to be stored for another execution")
    if ex.children is None:
        ex.children = []
    ex.children.append(list(Child(name, frame.workflow.tag, run.path()[-MAX_PATH_WIDTH:])))
    return run.go_on(step)


KIND: Final = Kind(model=StartWorkflow, calls="start", run=_run)
