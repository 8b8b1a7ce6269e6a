"""A hand-off: runs another workflow's steps inside this execution, and then returns."""

from typing import Final, Literal

from flowbrake.processors.definitions.models import StepModel
from flowbrake.processors.definitions.problems import Id
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import FAILED
from flowbrake.processors.steps.kit.calling import Refusal, unstartable
from flowbrake.processors.steps.kit.kind import Kind
from flowbrake.processors.steps.kit.run import Frame, Run
from flowbrake.processors.workspaces.workspace import Deployed

MAX_CHAIN: Final = 5
REENTRY: Final = Reason("chain_reentry", FAILED, "A hand-off named a workflow that was already running")
TOO_DEEP: Final = Reason("chain_depth", FAILED, "A chain of hand-offs went too deep")
TARGET_PAUSED: Final = Reason("workflow_paused", FAILED, "A hand-off named a workflow that is paused")
NO_SUCH_STEP: Final = Reason("step_not_found", FAILED, "A hand-off named a step that doesn't exist")


class TriggerWorkflow(StepModel):
    do: Literal["trigger_workflow"]
    workflow: Id
    step: Id | None = None


def _run(run: Run, frame: Frame, step: Step) -> bool:
    """The caller's frame stays at this step until the target returns."""
    name, entrance = step.model.workflow, step.model.step
    refusal = _chain_refusal(run, name) or unstartable(run.ws.workflows.get(name), name)
    if (refusal := refusal or _entrance_refusal(run.ws.workflows[name], entrance)) is not None:
        return run.go_on_failed(step, *refusal)
    target = run.ws.workflows[name]
    run.log(step, {"target": name, "target_version": target.version})
    run.frames.append(Frame(target, 0 if entrance is None else target.step_named[entrance].index, 0))
    return True


def _chain_refusal(run: Run, name: str) -> Refusal | None:
    chain = [frame.workflow.id for frame in run.frames]
    if name in chain:
        return REENTRY, f"`{name}` is already running in this chain: {' → '.join(chain)}"
    if len(chain) >= MAX_CHAIN:
        return TOO_DEEP, f"hand-offs go at most {MAX_CHAIN} workflows deep: {' → '.join(chain)}"
    return None


def _entrance_refusal(target: Deployed, entrance: str | None) -> Refusal | None:
    if target.paused:
        return TARGET_PAUSED, f"`{target.id}` is paused"
    if entrance is not None and entrance not in target.step_named:
        return NO_SUCH_STEP, f"`{target.id}` has no step `{entrance}`"
    return None


KIND: Final = Kind(model=TriggerWorkflow, calls="hand_off", run=_run)
