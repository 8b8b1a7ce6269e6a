"""The shape of a workflow as it is written, but for the names that a `Language` supplies."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field

from flowbrake.processors.definitions.condition_schema import ConditionSchema
from flowbrake.processors.definitions.problems import Duration, Id, Strict
from flowbrake.processors.model.limits import DAY, MAX_DEPTH, MAX_WORKFLOWS

if TYPE_CHECKING:
    AnyStep = Any
    AnyAction = Any
    TriggerModel = Any
    GuardsModel = Any
    PolicyModel = Any


def _given(value: Any) -> Any:
    if value is None or value == "":
        raise ValueError("must not be empty")
    return value


def _shallow_path(path: str) -> str:
    if path.count(".") >= MAX_DEPTH:
        raise ValueError(f"is nested more than {MAX_DEPTH} levels deep")
    return path


NeededClause = Annotated[dict[str, Any], ConditionSchema()]
Clause = NeededClause | None
Needed = Annotated[Any, AfterValidator(_given)]
AnswerName = Annotated[Id, AfterValidator(_shallow_path)]
SaveAs = AnswerName | None
Jumps = Annotated[int, Field(ge=0, le=2**53)] | None
Steps = list["AnyStep"]
AnAction = Annotated["AnyAction", Field(description="A step that the host carries out.")]


class Listener(Strict):
    event: Id
    where: Clause = None


class StepModel(Strict):
    id: Id | None = None


class ActionModel(StepModel):
    """Any further key is a parameter for the host."""

    model_config = ConfigDict(extra="allow")
    subject: Id | None = None


class QuestionModel(ActionModel):
    text: Needed
    save_as: SaveAs = None
    timeout: Duration = 7 * DAY


class WorkflowModel(Strict):
    """An automation rule: what starts it, and what it then does."""

    id: Id
    status: Literal["published", "draft", "shadow"] = "published"
    priority: Literal["regular", "low"] = "regular"
    mode: Literal["parallel", "single", "restart", "once"] = "parallel"
    triggers: "list[TriggerModel] | None" = None
    conditions: Clause = None
    cancel_on: list[Listener] | None = None
    guards: "GuardsModel | None" = None
    steps: Steps


class WorkspaceModel(Strict):
    """One tenant's policy and workflows."""

    workspace: Id
    policy: "PolicyModel | None" = None
    workflows: Annotated[list[WorkflowModel], Field(max_length=MAX_WORKFLOWS)] = Field(default_factory=list)
