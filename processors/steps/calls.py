"""Steps that reach another workflow. A refusal fails the one step, and the caller goes on."""

from flowbrake.processors.definitions.program import Step
from flowbrake.processors.definitions.templates import is_too_large
from flowbrake.processors.model.limits import MAX_CHAIN
from flowbrake.processors.model.lineage import MAX_PATH_WIDTH
from flowbrake.processors.steps.run import Frame, Run
from flowbrake.processors.workspace import Deployed

Refusal = tuple[str, str]


def trigger_workflow(run: Run, frame: Frame, step: Step) -> bool:
    """The caller's frame stays at this step until the target returns."""
    name, entrance = step.model.workflow, step.model.step
    target = run.ws.workflows.get(name)
    refusal = _chain_refusal(run, name) or _unstartable(target, name) or _entrance_refusal(target, entrance)
    if refusal is not None or target is None:
        return _refuse(run, frame, step, refusal)
    run.log(step)
    run.frames.append(Frame(target, 0 if entrance is None else target.step_named[entrance].index, 0))
    return True


def start_workflow(run: Run, frame: Frame, step: Step) -> bool:
    ex, name = run.ex, step.model.workflow
    if (refusal := _unstartable(run.ws.workflows.get(name), name)) is not None:
        return _refuse(run, frame, step, refusal)
    if is_too_large(ex.event.data):
        return run.fail(step, "too_large", "the event's data is too large to be stored for another execution")
    if ex.children is None:
        ex.children = []
    ex.children.append([name, frame.workflow.tag, run.path()[-MAX_PATH_WIDTH:]])
    run.log(step)
    frame.at = step.next
    return True


def _refuse(run: Run, frame: Frame, step: Step, refusal: Refusal | None) -> bool:
    if refusal is not None:
        run.log_failure(step, *refusal)
    frame.at = step.next
    return True


def _chain_refusal(run: Run, name: str) -> Refusal | None:
    chain = [frame.workflow.id for frame in run.frames]
    if name in chain:
        return "chain_reentry", f"`{name}` is already running in this chain: {' → '.join(chain)}"
    if len(chain) >= MAX_CHAIN:
        return "chain_depth", f"hand-offs go at most {MAX_CHAIN} workflows deep: {' → '.join(chain)}"
    return None


def _unstartable(target: Deployed | None, name: str) -> Refusal | None:
    if target is None:
        return "workflow_not_found", f"there is no workflow `{name}`"
    return None if target.published else ("workflow_not_published", f"`{name}` is a draft")


def _entrance_refusal(target: Deployed | None, entrance: str | None) -> Refusal | None:
    if target is not None and target.paused:
        return "workflow_paused", f"`{target.id}` is paused"
    if target is not None and entrance is not None and entrance not in target.step_named:
        return "step_not_found", f"`{target.id}` has no step `{entrance}`"
    return None
