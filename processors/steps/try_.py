"""Emits an action and waits for its result. It tries again after growing delays, and then falls back on `else`.

The execution stands before this step until the end, and `Execution.attempt` says how far it has come.
"""

from typing import Annotated, ClassVar, Final, Literal

from pydantic import Field

from flowbrake.processors.definitions.models import AnAction, SaveAs, StepModel, Steps
from flowbrake.processors.definitions.problems import Duration
from flowbrake.processors.definitions.program import Trigger
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.executions import results
from flowbrake.processors.executions.execution import Attempt, Execution
from flowbrake.processors.executions.reasons import DECLARED
from flowbrake.processors.guards.order import guards_with
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.events import STEP_RESULT, Event
from flowbrake.processors.model.limits import HOUR, MINUTE, SECOND
from flowbrake.processors.model.values import MISSING
from flowbrake.processors.steps.kit import action, waiting
from flowbrake.processors.steps.kit.kind import Hearing, Kind
from flowbrake.processors.steps.kit.run import Frame, Run, failure
from flowbrake.processors.tables import keys
from flowbrake.processors.workspaces.workspace import Workspace

MAX_RETRIES: Final = 20
LONGEST_BACKOFF: Final = 6 * HOUR  # unless the first is longer
_TOLD_OF_FAILURE: Final = guards_with("on_failure")

# An attempt's `outcome`. A failure has its reason's name.
AWAITED: Final = "awaited"
SUCCEEDED: Final = "ok"
BACKING_OFF: Final = "backing off"


class Try(StepModel):
    misplaced: ClassVar[dict[str, str]] = {"retry": "unknown key `retry`; did you mean `retries`?"}
    do: Literal["try"]
    action: AnAction
    timeout: Annotated[Duration, Field(gt=0)] = 5 * MINUTE
    retries: Annotated[int, Field(ge=0, le=MAX_RETRIES)] = 0
    backoff: Duration = 10 * SECOND
    save_as: SaveAs = None
    otherwise: Steps | None = Field(default=None, alias="else")


def _run(run: Run, frame: Frame, step: Step) -> bool:
    ex = run.ex
    attempt = ex.attempt
    if attempt is None or attempt["outcome"] == BACKING_OFF:
        return _send(run, frame, step, attempt)
    if attempt["outcome"] != SUCCEEDED:
        return _after_failure(run, frame, step, attempt)
    return _succeed(run, step, attempt["number"])


def _succeed(run: Run, step: Step, number: int) -> bool:
    run.ex.attempt, run.ex.said = None, ""
    results.end_streak(run.ws, run.ex.workflow, step.id)
    return run.go_on(step, {"attempt": number})


def _send(run: Run, frame: Frame, step: Step, last: Attempt | None) -> bool:
    ws, ex, inner = run.ws, run.ex, frame.workflow.steps[step.index + 1]
    id = f"{ex.id}-s{ex.seq + 1}"
    number, first = (1, id) if last is None else (last["number"] + 1, last["first"])
    ended = action.emit(run, frame, inner, number, first)
    if ended:  # a guard skipped the action
        ex.attempt = None
        waiting.save(ex, step, MISSING)
    if ended is not None:
        return ended
    run.log(inner, {"attempt": number})
    if ws.live is not None:  # no result can come in shadow, so it takes the usual way
        waiting.save(ex, step, MISSING)
        return _succeed(run, step, number)
    ex.attempt = {"number": number, "first": first, "id": id, "outcome": AWAITED, "error": "", "is_final": False}
    results.AWAITED.file(ws, results.awaited_prefix(ws, id) + keys.number(ws.ledger.timers), ex)
    return _stand(run, _lateness(ws) + step.model.timeout, f"waits for the result of `{step.id}`")


def _lateness(ws: Workspace) -> int:
    """While the engine catches up, the host's time to answer begins when the step leaves, and not when it was due."""
    lateness = ws.partition.real_time + ws.partition.set_back - ws.now
    return lateness if ws.partition.real_time and lateness > SECOND else 0


def _after_failure(run: Run, frame: Frame, step: Step, attempt: Attempt) -> bool:
    ws, ex, model, number = run.ws, run.ex, step.model, attempt["number"]
    reason, error = DECLARED[attempt["outcome"]], attempt["error"]
    if reason is results.NO_RESULT:
        ex.said = ""
        results.log_failure(ws, ex.workflow, attempt["id"], ex.event.subject, reason, error)
    outcome = {**failure(reason, error), "attempt": number}
    if number <= model.retries and not attempt["is_final"]:
        ex.attempt = {**attempt, "outcome": BACKING_OFF}
        run.log(step, outcome)
        delay = min(model.backoff * 2 ** (number - 1), max(model.backoff, LONGEST_BACKOFF))
        return _stand(run, delay, f"attempt {number} of {model.retries + 1} failed, so it waits")
    for guard in _TOLD_OF_FAILURE:
        guard.on_failure(ws, ex)
    ex.attempt, ex.said = None, ""
    waiting.save(ex, step, MISSING)
    results.count_failures(ws, ex.workflow, step.id, number, error)
    if model.otherwise is None:
        return run.fail(step, reason, error if number == 1 else f"{number} attempts failed, the last with: {error}")
    run.log(step, outcome)
    frame.at = step.otherwise or 0
    return True


def _stand(run: Run, length: int, doing: str) -> bool:
    waiting.suspend(run)
    run.save_place(passed=False)
    return waiting.park(run, run.ws.now + length, doing)


def _find(ws: Workspace, event: Event, intercepting: list[Trigger]) -> list[str]:
    step = results.step_of(event)
    return [] if step is None else [results.awaited_prefix(ws, step)]


def _conclude(ex: Execution, step: Step, result: Event | None) -> None:
    attempt = ex.attempt
    if attempt is None or attempt["outcome"] != AWAITED:
        return
    if result is None:
        error = f"no result came in {format_duration(step.model.timeout)}"
        ex.attempt = {**attempt, "outcome": results.NO_RESULT.name, "error": error}
    elif result.data["ok"]:
        ex.attempt = {**attempt, "outcome": SUCCEEDED}
        waiting.save(ex, step, result.data.get("value"))
    else:
        error, is_final = results.error_of(result), result.data.get("retry") is False
        ex.attempt = {**attempt, "outcome": results.STEP_FAILED.name, "error": error, "is_final": is_final}


KIND: Final = Kind(
    model=Try,
    attempts=True,
    waits=True,
    run=_run,
    hearing=Hearing(find=_find, event_type=STEP_RESULT),
    conclude=_conclude,
)
