"""Saves the next of some values. All the executions of a workflow take them in turn."""

from typing import Annotated, Any, Final, Literal, TypedDict

from pydantic import Field, PlainValidator

from flowbrake.processors.definitions.models import AnswerName, StepModel
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.definitions.templates import PLACEHOLDER, compile_template
from flowbrake.processors.executions import budget
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import FAILED
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.values import quote, to_json
from flowbrake.processors.steps.kit import waiting
from flowbrake.processors.steps.kit.kind import Kind
from flowbrake.processors.steps.kit.run import Frame, Run
from flowbrake.processors.tables.table import ExpiringTable

NOTHING_TO_PICK: Final = Reason("nothing_to_pick", FAILED, "A `pick` had no list to pick from")
MEMORY: Final = 400 * DAY


class Turn(TypedDict, total=False):
    next: int


TURNS: Final = ExpiringTable[Turn]("j")  # by workflow and step


def _choices(value: Any) -> Any:
    if not ((isinstance(value, list) and value) or (isinstance(value, str) and PLACEHOLDER.fullmatch(value))):
        raise ValueError(f"`from` takes a list such as [ann, bob], or a placeholder for one, not {quote(value)}")
    return value


class Pick(StepModel):
    do: Literal["pick"]
    choices: Annotated[Any, PlainValidator(_choices, json_schema_input_type=list[Any] | str)] = Field(alias="from")
    save_as: AnswerName


def _prepare(step: Step) -> None:
    step.params = compile_template(step.model.choices)


def _run(run: Run, frame: Frame, step: Step) -> bool:
    ws, choices = run.ws, run.fill(step.params)
    if not isinstance(choices, list) or not choices:
        detail = f"`from` came out as {quote(choices)}, and must be a list of something"
        return run.fail_to_fill(step, NOTHING_TO_PICK, detail)
    key = TURNS.key(frame.workflow.scope, step.id)
    turn = TURNS.live(ws, key, ws.now) or TURNS.renewed(TURNS.edit(ws, key), {"next": 0})
    place = turn["next"] % len(choices)
    if not run.can_afford(to_json(choices[place]).encode()):  # or a loop could double a saved answer at each lap
        return run.fail_over_budget(step, budget.TOO_MANY_BYTES)
    turn["next"] = place + 1
    TURNS.keep(ws, key, turn, ws.now + MEMORY)
    waiting.save(run.ex, step, choices[place])
    return run.go_on(step)


KIND: Final = Kind(model=Pick, prepare=_prepare, run=_run)
