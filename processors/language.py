"""The language of workspace files, as the lists of guards and steps make it, and the checking of a whole file."""

from typing import Annotated, Any, Final

from pydantic import Field

from flowbrake.processors.commands import catalog  # noqa: F401 - it declares reasons and notifications
from flowbrake.processors.definitions.calendars import CALENDARS
from flowbrake.processors.definitions.language import Language
from flowbrake.processors.definitions.platform import Platform
from flowbrake.processors.definitions.problems import Id, InvalidDefinition, Problem, Strict, validate
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.definitions.remembered import REMEMBER, REMEMBER_FOR
from flowbrake.processors.definitions.settings import PRESET, SHADOW
from flowbrake.processors.executions import holding, notices, reasons
from flowbrake.processors.guards.order import GUARDS
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.limits import MAX_WORKFLOWS
from flowbrake.processors.model.port import Json
from flowbrake.processors.pipeline import remembering  # noqa: F401 - likewise
from flowbrake.processors.steps.kinds import KINDS

LANGUAGE: Final = Language(
    [
        PRESET,
        SHADOW,
        *(setting for guard in GUARDS for setting in guard.settings),
        *holding.SETTINGS,
        REMEMBER,
        REMEMBER_FOR,
        CALENDARS,
    ],
    list(KINDS.values()),
    {key: advice for guard in GUARDS for key, advice in guard.misplaced.items()},
)
ACTIONS: Final = {do: kind.cap for do, kind in KINDS.items() if kind.cap is not None and kind.sent_as in (None, do)}
"""The kinds of step that a host carries out, each with the cap that it counts against."""

# Each reason and notification declares itself, so these are whole only once all that declares one is loaded.
REASONS: Final = reasons.DECLARED
NOTICES: Final = notices.DECLARED


class _Outline(Strict):
    workspace: Id
    policy: Any = None
    workflows: Annotated[list[Any], Field(max_length=MAX_WORKFLOWS)] = Field(default_factory=list)


def compile_workspace(
    document: object, *, is_stored: bool = False, platform: Platform | None = None
) -> dict[str, Workflow]:
    """Raises `InvalidDefinition` with the problems of every part. What `is_stored` needn't fit its policy any more."""
    outline = validate(_Outline, document)
    problems: list[Problem] = []
    policy: Json | None = None
    try:
        policy = LANGUAGE.read_policy(outline.policy)
        if platform is not None:
            defaults = platform.terms_for(outline.workspace).defaults
            policy = LANGUAGE.read_policy(LANGUAGE.policy_over(defaults, outline.policy or {}))
    except InvalidDefinition as error:
        problems += error.under("policy")
    workflows: dict[str, Workflow] = {}
    for n, definition in enumerate(outline.workflows):
        try:
            workflow = Workflow(LANGUAGE, definition, policy or {})
        except InvalidDefinition as error:
            problems += error.under("workflows", n)
            continue
        if policy is not None and not is_stored:
            problems += InvalidDefinition(workflow.objections(policy)).under("workflows", n)
        if workflows.setdefault(workflow.id, workflow) is not workflow:
            problems.append(Problem(("workflows", n, "id"), f"another workflow has the id `{workflow.id}`"))
    if problems:
        raise InvalidDefinition(problems)
    return workflows


def check_workspace(document: object, platform: Platform | None = None) -> None:
    compile_workspace(document, platform=platform)


def workspace_schema() -> Json:
    return _for_editors(LANGUAGE.schema(), "Flowbrake workspace")


def platform_schema() -> Json:
    return _for_editors(LANGUAGE.platform_schema(), "Flowbrake platform")


def _for_editors(schema: Json, title: str) -> Json:
    for key in (key for model in schema["$defs"].values() for key in model.get("properties", {}).values()):
        # A duration's default is held in milliseconds, and an editor would offer that number, which means seconds.
        if key.get("anyOf") == [{"type": "string"}, {"type": "number"}] and isinstance(key.get("default"), int):
            key["default"] = format_duration(key["default"])
            key.pop("gt", None)  # pydantic's word, which JSON Schema lacks
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": title,
    }
