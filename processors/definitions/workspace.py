"""Checks and compiles a whole workspace file, as publishing each part of it would."""

from typing import Annotated, Any

from pydantic import Field

from flowbrake.processors.definitions.models import WorkspaceModel
from flowbrake.processors.definitions.problems import Id, InvalidDefinition, Problem, Strict, validate
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.definitions.setting_models import PolicyModel, written
from flowbrake.processors.model.limits import MAX_WORKFLOWS
from flowbrake.processors.model.port import Json


class _Outline(Strict):
    workspace: Id
    policy: Any = None
    workflows: Annotated[list[Any], Field(max_length=MAX_WORKFLOWS)] = Field(default_factory=list)


def read_policy(policy: object) -> Json:
    """The layer that `Settings` takes. Raises `InvalidDefinition`."""
    layer: Json = {} if policy is None else written(validate(PolicyModel, policy))
    return layer


def compile_workspace(document: object) -> dict[str, Workflow]:
    """Raises `InvalidDefinition` with the problems of every part."""
    outline = validate(_Outline, document)
    problems: list[Problem] = []
    policy: Json = {}
    try:
        policy = read_policy(outline.policy)
    except InvalidDefinition as error:
        problems += error.under("policy")
    workflows: dict[str, Workflow] = {}
    for n, definition in enumerate(outline.workflows):
        try:
            workflow = Workflow(definition, policy)
        except InvalidDefinition as error:
            problems += error.under("workflows", n)
            continue
        if workflows.setdefault(workflow.id, workflow) is not workflow:
            problems.append(Problem(("workflows", n, "id"), f"another workflow has the id `{workflow.id}`"))
    if problems:
        raise InvalidDefinition(problems)
    return workflows


def check_workspace(document: object) -> None:
    compile_workspace(document)


def workspace_schema() -> Json:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **WorkspaceModel.model_json_schema(),
        "title": "Flowbrake workspace",
    }
