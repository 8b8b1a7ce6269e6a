"""The shapes that /openapi.json shows. Events and outputs pass through as bytes or dicts; these only describe them."""

from typing import Any, Final, Literal

import orjson
from fastapi import Response
from pydantic import BaseModel, ConfigDict, Field

from flowbrake.console.access import COMMAND_PERMISSIONS
from flowbrake.processors.executions.reasons import Hold
from flowbrake.processors.language import REASONS
from flowbrake.processors.model.events import STEP_RESULT
from flowbrake.processors.model.port import Json

HOLDS: Final = sorted(name for name, reason in REASONS.items() if isinstance(reason, Hold))
WORKSPACE: Final = "The token's, if given at all. A token for all workspaces must name one."
PROBLEMS: Final = {
    400: "The body is not JSON.",
    401: "No token, or one that is unknown or revoked.",
    403: "The token's role or workspace doesn't allow this.",
    404: "The token's workspace has no such thing.",
    409: "An agent's `expected_version` is past the current version, or the token is the only owner's.",
    413: "The body, or an input in it, is too large.",
    422: "A field is missing or wrong.",
    503: "The input may not have been stored. Send it again with the same id.",
    504: "The command is stored but not yet answered. Send it again with the same id for its answer.",
}


class Problem(BaseModel):
    detail: str = Field(description="What is wrong, as a sentence.")
    field: str | None = Field(description="The part of the request at fault, where there is one.")


class Result(BaseModel):
    """The `data` of `step.result`."""

    step: str = Field(description="The `id` of the step execution.")
    ok: bool
    value: Any = Field(None, description="What a `try` saves under its `save_as`.")
    error: Any = Field(None, description="Why it failed. The log keeps 1,000 characters.")
    retry: bool = Field(True, description="False for a failure that is final.")


class Event(BaseModel):
    """Something that happened to a record, or the result of a step."""

    model_config = ConfigDict(
        json_schema_extra={
            "if": {"properties": {"type": {"const": STEP_RESULT}}},
            "then": {"properties": {"data": Result.model_json_schema()}},
        }
    )

    id: str | int = Field(description="With `source`, what makes a repeat a duplicate.", examples=["e1"])
    workspace: str | int | None = Field(None, description=WORKSPACE)
    type: str = Field(examples=["field.changed"])
    source: str = Field(description="Who did it: `user:ann`, `contact`, `api:sync`…", examples=["user:ann"])
    subject: str | int | None = Field(
        None, description="The record. Required, unless there is a `conversation` or this is a `step.result`."
    )
    time: str | float | None = Field(None, description="RFC 3339, or epoch seconds or milliseconds.")
    data: Json | None = Field(None, examples=[{"field": "stage", "old": "open", "new": "won"}])
    conversation: str | int | None = None
    party: str | int | None = Field(None, description="The outside correspondent, such as an address.")
    priority: Literal["regular", "low"] = "regular"
    cause: str | None = Field(None, description="Copied, with `source`, from the step execution that led to this.")


class HeldWork(BaseModel):
    """The `data` of `held.release` and `held.discard`. Each key narrows it, so with none it is all that is held."""

    model_config = ConfigDict(extra="forbid")

    workflow: str | int = Field(default_factory=str)
    reason: str = Field(default_factory=str, json_schema_extra={"enum": list(HOLDS)})
    party: str | int = Field(default_factory=str)
    subject: str | int = Field(default_factory=str)
    conversation: str | int = Field(default_factory=str)
    event_source: str = Field(default_factory=str, description="The tag of the event that started it.")
    held_before: str | float = Field(default_factory=str, description="RFC 3339, or epoch seconds or milliseconds.")
    executions: list[str] = Field(default_factory=list, description="Only those with these ids.")
    excuse: bool = Field(True, description="For a release. If false, the work meets the guard that held it again.")


class Command(BaseModel):
    """An order to the engine. Its `source` is always the token's."""

    model_config = ConfigDict(
        json_schema_extra={
            "if": {"properties": {"type": {"enum": ["held.release", "held.discard"]}}},
            "then": {"properties": {"data": {"anyOf": [HeldWork.model_json_schema(), {"type": "null"}]}}},
        }
    )

    id: str | int | None = Field(None, description="Give one to retry safely: a repeat gets the first answer.")
    workspace: str | int | None = Field(None, description=WORKSPACE)
    type: str = Field(json_schema_extra={"enum": list(COMMAND_PERMISSIONS)})
    data: Json | None = Field(None, description="The arguments.", examples=[{"workflow": "welcome"}])


class Output(BaseModel):
    """A CloudEvent from the engine. Later versions may add fields and types."""

    model_config = ConfigDict(extra="allow")

    specversion: Literal["1.0"]
    id: str = Field(description="The same for the same input, so a step execution's is its idempotency key.")
    type: str = Field(examples=["step.send_email", "execution.completed", "command.accepted"])
    source: str
    workspace: str
    subject: str | None = None
    time: str
    cause: str | None = Field(None, description="On a step execution: copy it to the event that results.")
    data: Json


class Page(BaseModel):
    items: list[Output] = Field(description="Oldest first.")
    next: str = Field(description="Pass it as `after` to read on, also when `items` is empty.")


class Accepted(BaseModel):
    accepted: int = Field(description="How many events are now durable.")


class Workflow(BaseModel):
    id: str
    version: int = Field(description="What `workflow.publish` takes as `expected_version`.")
    status: Literal["published", "shadow", "draft"]
    changed: str
    paused: Json | None = Field(description="`reason` and `detail`, while it is paused.")
    hourly_caps: Json = Field(description="The caps that `workflow.resume` set, which stand before the definition's.")
    caps_in_force: dict[str, int] = Field(description="For each kind that has an hourly cap; an `auto` one as learned.")
    definition: Json


class WorkflowList(BaseModel):
    items: list[Workflow]


class Unfinished(BaseModel):
    workflow: str
    status: Literal["waiting", "held", "paused_by_failure"]
    reason: str | None
    executions: int
    needs_admin: bool = Field(description="False if it goes on by itself.")
    remedy: str | None = Field(description="The type of command that sets it going.")


class Stop(BaseModel):
    since: str
    initiated_by: str | None
    by_operator: bool = Field(description="If so, only an operator can resume it.")


class Ceiling(BaseModel):
    ceiling: Literal["steps_an_hour", "starts_a_minute", "workflows", "held"]
    kind: str | None = Field(description="Of step, for `steps_an_hour`.")
    limit: int


class CeilingUse(Ceiling):
    used: int


class CeilingMet(Ceiling):
    time: str = Field(description="Of the latest notification.")


class Tenant(BaseModel):
    workspace: str
    workflows: int
    ran: int = Field(description="Executions that began in the last hour.")
    waiting: int
    held: int
    at_ceiling: int = Field(description="The part of `held` that waits for room under a ceiling.")
    needs_admin: int = Field(description="Unfinished executions that won't go on by themselves.")
    loops: int = Field(description="Executions that a guard against loops stopped or held in the last 24 hours.")
    ceilings: Json
    ceilings_met: list[CeilingMet] = Field(description="In the last 24 hours.")
    breaker: Literal["closed", "open", "half_open"]
    stopped: Stop | None
    shadow: bool


class TenantList(BaseModel):
    items: list[Tenant]


class Status(BaseModel):
    policy: Json = Field(description="The workspace's own, as `policy.set` gave it.")
    policy_in_force: Json = Field(description="That policy, over the platform's defaults.")
    ceilings: Json = Field(description="This workspace's, as a platform file writes them.")
    ceiling_use: list[CeilingUse]
    stopped: Stop | None
    shadow: bool = Field(description="Whether the whole workspace is in shadow.")
    breaker: Literal["closed", "open", "half_open"]
    unfinished: list[Unfinished]


class Explanation(BaseModel):
    workflow: str
    subject: str
    known: bool = Field(description="False if neither the workspace nor its log has such a workflow.")
    summary: str = Field(description="The answer, in a few sentences.")
    starts: list[Json] = Field(
        description="Latest first, with `status`, `reason`, `setting`, `until`, `steps`, `failures`, `trigger` and"
        " `shadow`. With `handed_off_by`, it is that workflow's execution, with this one's steps."
    )
    truncated: bool = Field(description="Older starts were left out.")
    misses: list[Json] = Field(description="What is known to have come without starting it: `time` and `detail`.")
    triggers: list[str] = Field(description="What the workflow's triggers wait for.")
    notes: list[str] = Field(description="What would stand in the way of a start now, and what the log can't tell.")


def problems(*statuses: int) -> dict[int | str, Json]:
    return {status: {"model": Problem, "description": PROBLEMS[status]} for status in statuses}


def json_body(schema: Json) -> Json:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def reply(content: Any, status: int = 200) -> Response:
    return Response(orjson.dumps(content), status, media_type="application/json")
