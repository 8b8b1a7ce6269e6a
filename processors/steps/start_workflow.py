"""Starts another workflow on this record, as an execution of its own, once this one next waits or ends."""

from typing import Final, Literal

import orjson

from flowbrake.processors.definitions.models import StepModel
from flowbrake.processors.definitions.problems import Id
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.executions import budget
from flowbrake.processors.executions.execution import Child
from flowbrake.processors.executions.reasons import TOO_LARGE
from flowbrake.processors.model.limits import MAX_STORED_BYTES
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
    copy = orjson.dumps(ex.event.data)
    if len(copy) > MAX_STORED_BYTES:
        return run.fail(step, TOO_LARGE, "the event's data is too large to be stored for another execution")
    if not run.can_afford(copy):
        return run.fail_over_budget(step, budget.TOO_MANY_BYTES)
    run.ws.partition.written += len(copy)
    if ex.children is None:
        ex.children = []
    ex.children.append(list(Child(name, frame.workflow.tag, run.path()[-MAX_PATH_WIDTH:])))
    return run.go_on(step)


KIND: Final = Kind(model=StartWorkflow, calls="start", run=_run)
