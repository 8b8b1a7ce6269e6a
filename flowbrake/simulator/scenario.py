"""What a scenario file may hold."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Final, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from flowbrake.files import Document, RefusedFile, UnreadableFile, describe, platform_of, workspace_of
from flowbrake.processors.definitions.problems import Duration, InvalidDefinition, Problem, Strict, validate
from flowbrake.processors.language import ACTIONS, check_workspace
from flowbrake.processors.model.clock import parse_duration, parse_time
from flowbrake.processors.model.limits import DAY, SECOND
from flowbrake.processors.model.port import Json
from flowbrake.processors.steps.kinds import KINDS

MAX_REPEAT: Final = 10_000_000
MAX_COPIES: Final = 10_000

Count = Annotated[int, Field(ge=0)]


def _as_the_host_knows_it(do: object) -> object:
    kind = KINDS.get(do) if isinstance(do, str) else None
    if kind is not None and kind.attempts:
        raise ValueError("a `try` reaches the host as its `action`: name that kind of step, such as `webhook`")
    if kind is not None and kind.sent_as not in (None, do):
        raise ValueError(f"`{do}` reaches the host as `{kind.sent_as}`: write that")
    return do


if TYPE_CHECKING:
    EmittingStep = str
else:
    EmittingStep = Annotated[Literal[tuple(ACTIONS)], BeforeValidator(_as_the_host_knows_it)]
Mirror = Annotated[
    Literal["tagged", "tag_only", "untagged", "off"], BeforeValidator(lambda mode: "off" if mode is False else mode)
]


def _read_range(value: object) -> tuple[int, int] | None:
    match value:
        case None:
            return None
        case {"min": shortest, "max": longest, **others} if not others:
            return _read_range([shortest, longest])
        case [shortest, longest]:
            if parse_duration(shortest) > parse_duration(longest):
                raise ValueError(f"a range has its shorter end first, as in [{longest}, {shortest}]")
            return parse_duration(shortest), parse_duration(longest)
        case list() | dict():
            raise ValueError("a range has two durations, as in [2m, 10m] or {min: 2m, max: 10m}")
    return parse_duration(value), parse_duration(value)


class Reaction(Strict):
    step: EmittingStep
    after: Annotated[tuple[int, int] | None, BeforeValidator(_read_range)] = None
    """The shortest and the longest. The world's `delay`, unless given."""
    copies: int = Field(1, ge=0, le=MAX_COPIES)
    keep_cause: bool = False
    event: Json


class Result(Strict):
    """How the host answers one kind of step."""

    step: EmittingStep
    after: Duration | None = None
    """The world's `delay`, unless given."""
    fail: Count = 0
    """So many attempts of each `try` fail. A plain step is a first attempt."""
    error: str = "the scenario makes it fail"
    retry: bool = True
    value: Any = None
    silent: bool = False


class WorldSettings(Strict):
    mirror: Mirror = "tagged"
    delay: Duration = SECOND
    seed: int = 0
    reactions: list[Reaction] = Field(default_factory=list)
    results: list[Result] = Field(default_factory=list)

    @field_validator("results")
    @classmethod
    def _one_for_each_kind(cls, results: list[Result]) -> list[Result]:
        if len({result.step for result in results}) < len(results):
            raise ValueError("a kind of step has one entry at most")
        return results


class TimelineItem(Strict):
    at: Duration = 0
    event: Json | None = None
    command: Json | None = None
    repeat: int = Field(1, ge=0, le=MAX_REPEAT)
    every: Duration = 0

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if (self.event is None) == (self.command is None):
            raise ValueError("A timeline item needs an `event` or a `command`, and not both.")
        return self


class Expect(Strict):
    executions: dict[str, dict[str, Count]] = Field(default_factory=dict)
    steps: dict[Annotated[str, BeforeValidator(_as_the_host_knows_it)], Count] = Field(default_factory=dict)
    shadow_steps: dict[Annotated[str, BeforeValidator(_as_the_host_knows_it)], Count] = Field(default_factory=dict)
    step_reasons: dict[str, Count] = Field(default_factory=dict)
    notifications: dict[str, Count] = Field(default_factory=dict)


def _read_start(value: object) -> int:
    if (start := parse_time(value)) < 0:
        raise ValueError("the engine's clock begins in 1970, so choose a later time")
    return start


class Script(Strict):
    """All of a scenario but its workspace."""

    about: str = ""
    start: Annotated[int, BeforeValidator(_read_start)] = parse_time("2026-01-05T09:00:00Z")
    world: WorldSettings = Field(default_factory=WorldSettings)
    timeline: list[TimelineItem] = Field(default_factory=list)
    until: Duration = DAY
    expect: Expect = Field(default_factory=Expect)


class _Keys(Script):
    """Names the workspace's keys too, so that a misspelt key is matched against all that a scenario may have."""

    workspace: Any = None
    platform: Any = None
    policy: Any = None
    workflows: Any = None


class InvalidScript(InvalidDefinition):
    """The fault is in the scenario's own parts, and not in the workspace under test."""


@dataclass(frozen=True)
class Scenario:
    workspace: Json
    script: Script
    platform: Json | None = None


def read_scenario(document: Json) -> Scenario:
    """Raises `InvalidDefinition`."""
    try:
        script = validate(_Keys, document)
    except InvalidDefinition as error:
        raise InvalidScript(error.problems) from error
    workspace, platform = workspace_of(document), platform_of(document)
    check_workspace(workspace, platform)
    name = str(workspace["workspace"])
    most = None if platform is None else platform.terms_for(name).ceilings.workflows
    if most is not None and (count := len(workspace.get("workflows") or ())) > most:
        raise InvalidDefinition([Problem(("workflows",), f"has {count:,} entries; the platform's ceiling is {most:,}")])
    return Scenario(workspace | {"workspace": name}, script, document.get("platform"))


def load_scenario(path: Path | str) -> Scenario:
    """Raises `RefusedFile` for a workspace that can't be published, and `UnreadableFile` for any other fault."""
    document = Document(path)
    try:
        return read_scenario(document.value)
    except InvalidScript as error:
        raise UnreadableFile(describe(document.locate(error.problems))) from error
    except InvalidDefinition as error:
        raise RefusedFile(document.locate(error.problems)) from error
