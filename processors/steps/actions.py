"""Action steps: each asks the host to do one thing."""

from typing import Final

from flowbrake.processors import holding, outputs
from flowbrake.processors.definitions.program import Step
from flowbrake.processors.guards import caps, echo
from flowbrake.processors.model.events import whole_number_as_text
from flowbrake.processors.model.limits import KIB, MAX_ID_LENGTH, MAX_STORED_BYTES
from flowbrake.processors.model.lineage import write_cause
from flowbrake.processors.model.values import quote, to_json
from flowbrake.processors.steps.run import Frame, Run

SURELY_FITS: Final = MAX_STORED_BYTES // 4  # characters


def act(run: Run, frame: Frame, step: Step) -> bool:
    if not emit(run, frame, step):
        return False
    frame.at = step.next
    return True


def emit(run: Run, frame: Frame, step: Step) -> bool:
    """False if the execution failed or is held here instead."""
    ws, ex = run.ws, run.ex
    subject = ex.event.subject
    if step.subject is not None:
        aim = None if step.subject.would_overflow(ex.event, ex.answers) else step.subject.fill(ex.event, ex.answers)
        aim = whole_number_as_text(aim)
        if not isinstance(aim, str) or not 0 < len(aim) <= MAX_ID_LENGTH:
            return run.fail(step, "bad_subject", f"`subject` came out as {quote(aim)}, which is no record's id")
        subject = aim
    params = None if step.params.would_overflow(ex.event, ex.answers) else step.params.fill(ex.event, ex.answers)
    params_json = to_json(params)
    if params is None or (len(params_json) > SURELY_FITS and len(params_json.encode()) > MAX_STORED_BYTES):
        return run.fail(step, "too_large", f"its parameters, filled in, would pass {MAX_STORED_BYTES // KIB} KiB")

    kind = step.cap or ""
    if not caps.take(ws, ex.workflow, kind):
        run.freeze(passed=False)
        holding.hold(ws, ex, caps.trip(ws, ex.workflow, kind))
        return False
    cause = write_cause(ws.seed, ex.cascade, ex.id, ex.depth, ex.low, run.path())
    outputs.step_execution(ws, ex, frame.workflow, step, subject, cause, params_json)
    echo.remember_step(ws, frame.workflow, step, subject, params, cause)
    run.log(step)
    return True
