"""Steps that ask the host to do one thing. Each meets the guards on actions."""

from typing import Any, Final, Literal

from flowbrake.processors.definitions.step import Report, Step
from flowbrake.processors.definitions.templates import FEW_PLACEHOLDERS, compile_template
from flowbrake.processors.executions import budget, outputs
from flowbrake.processors.executions.reasons import TOO_LARGE, Reason
from flowbrake.processors.executions.states import FAILED, SKIPPED
from flowbrake.processors.guards.kit.cap_learning import FLOORS
from flowbrake.processors.guards.kit.guard import Action
from flowbrake.processors.guards.order import guards_with
from flowbrake.processors.model.events import whole_number_as_text
from flowbrake.processors.model.limits import KIB, MAX_ID_LENGTH, MAX_STORED_BYTES
from flowbrake.processors.model.lineage import write_cause
from flowbrake.processors.model.values import quote, to_json
from flowbrake.processors.steps.kit.kind import Kind
from flowbrake.processors.steps.kit.run import Frame, Run

BAD_SUBJECT: Final = Reason("bad_subject", FAILED, "A step's `subject` came out as no record's id")
TRIFLING: Final = 200  # characters of parameters, fewer than the rest of a step has
_CHECKING: Final = guards_with("check_action")
_REMEMBERING: Final = guards_with("remember_action", backwards=True)


def action(
    model: Any, *, cap: str, sender: Literal["system", "ai"] | None = None, report: Report | None = None
) -> Kind:
    if cap not in FLOORS:
        raise ValueError(f"there is no hourly cap {cap!r}, only {', '.join(FLOORS)}")
    return Kind(model=model, cap=cap, sender=sender, report=report, prepare=compile_params, run=_act)


def compile_params(step: Step, own_keys: tuple[str, ...] = ()) -> None:
    """Every key but the engine's own reaches the host."""
    own = ("id", "do", "subject", *own_keys)
    step.params = compile_template({key: value for key, value in step.spec.items() if key not in own})
    step.subject = None if step.model.subject is None else compile_template(step.model.subject)


def _act(run: Run, frame: Frame, step: Step) -> bool:
    ended = emit(run, frame, step)
    return run.go_on(step) if ended is None else ended


def emit(run: Run, frame: Frame, step: Step, attempt: int = 0, first_attempt: str = "") -> bool | None:
    """None once it is emitted, and the caller then logs it. Otherwise the step has ended, as a handler would say."""
    ws, ex = run.ws, run.ex
    subject = ex.event.subject
    if step.subject is not None:
        aim = whole_number_as_text(run.fill(step.subject))
        if not isinstance(aim, str) or not 0 < len(aim) <= MAX_ID_LENGTH:
            return run.fail_to_fill(step, BAD_SUBJECT, f"`subject` came out as {quote(aim)}, which is no record's id")
        subject = aim
    params = run.fill(step.params)
    params_json = to_json(params)
    encoded = params_json.encode() if len(params_json) > TRIFLING else None
    if params is None or (encoded is not None and len(encoded) > MAX_STORED_BYTES):
        ws.partition.spent += FEW_PLACEHOLDERS * ex.weight
        return run.fail_to_fill(step, TOO_LARGE, f"its parameters, filled in, would pass {MAX_STORED_BYTES // KIB} KiB")
    if encoded is not None and not run.can_afford(encoded):
        return run.fail_over_budget(step, budget.TOO_MANY_BYTES)
    if step.kind.sender is not None:
        ws.partition.spent += 2 * ex.weight  # a guard may compare the event with earlier ones

    cause = write_cause(ws.seed, ex.cascade, ex.id, ex.depth, ex.low, run.path())
    asked = Action(frame.workflow, step, subject, params, cause)
    asked.is_retry = attempt > 1
    for guard in _CHECKING:
        if (verdict := guard.check_action(ws, ex, asked)) is not None:
            # A question that wasn't asked has no answer to wait for.
            goes_on = verdict.status == SKIPPED and not step.kind.waits
            return run.go_on_skipped(step, verdict) if goes_on else run.stop_before(verdict)
    more = f',"attempt":{attempt},"first_attempt":"{first_attempt}"' if attempt else ""
    if ws.live is None:
        outputs.step_execution(ws, ex, frame.workflow, step, subject, cause, params_json, more)
    else:
        ex.seq, run.unsent = ex.seq + 1, {"subject": subject, "params": params}
    for guard in _REMEMBERING:
        guard.remember_action(ws, ex, asked)
    if ex.behind and step.kind.sender is not None and not _only_escalates(frame.workflow.steps, step):
        ex.behind = 0  # the reader gets all the time that the waits after a message give them
    return None


def _only_escalates(steps: list[Step], message: Step) -> bool:
    """Whether the first thing done after the next wait is to notify the team, on every way there."""
    seen: set[tuple[int, bool]] = set()
    ahead = [(message.next, False)]
    while ahead:
        index, has_waited = place = ahead.pop()
        if index == len(steps) or place in seen:
            continue
        seen.add(place)
        step = steps[index]
        if step.kind.calls or (has_waited and step.cap is not None):
            if step.cap != "notification":
                return False
        else:
            waits = step.kind.waits and not step.kind.attempts
            ahead += [(following, has_waited or waits) for following in step.successors()]
    return True
