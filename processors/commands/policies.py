"""Changes to the settings in force: a workspace's own policy, and the platform's terms under and over it."""

from typing import Any, Final

from flowbrake.processors.commands.command import Command, Rejection
from flowbrake.processors.definitions.platform import Terms
from flowbrake.processors.definitions.problems import InvalidDefinition, Problem, Strict
from flowbrake.processors.definitions.templates import is_too_large
from flowbrake.processors.executions import outputs
from flowbrake.processors.executions.holding import HOLD_FOR
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import same
from flowbrake.processors.pipeline import selections, timetable
from flowbrake.processors.pipeline.admission import PIPELINE
from flowbrake.processors.workspaces.workspace import Workspace


class SetPolicy(Strict):
    policy: dict[str, Any]
    expected_policy: dict[str, Any] | None = None


class SetPlatform(Strict):
    platform: dict[str, Any]


def check_policy(ws: Workspace, written: Json) -> None:
    try:
        if is_too_large(written):
            raise InvalidDefinition([Problem((), "the policy is too large")])
        ws.partition.language.read_policy(written)
    except InvalidDefinition as error:
        raise Rejection("invalid_policy", str(error)) from None


def set_policy(ws: Workspace, written: Json, by: str, expected: Json | None = None) -> str:
    check_policy(ws, written)
    if same(written, ws.written_policy):
        return "the policy is unchanged"
    if expected is not None and not same(expected, ws.written_policy):
        raise Rejection("version_conflict", "the policy has been changed since the one to which this edit was made")
    outputs.change(ws, "policy.changed", {"policy": written, "initiated_by": by}, "policy")
    put_in_force(ws, written, ws.terms)
    return "the policy is replaced"


def put_in_force(ws: Workspace, written: Json, terms: Terms) -> None:
    """And brings the work under way into line."""
    held_for = HOLD_FOR.of(ws.settings)
    listened = {workflow.id for workflow in ws.workflows.values() if workflow.listens}
    ws.save_policy(written, terms)
    for id, workflow in sorted(ws.workflows.items()):
        if workflow.listens != (id in listened):
            timetable.call_off(ws, workflow)
            timetable.plan(ws, workflow, ws.now)
    PIPELINE.limits_changed(ws)
    selections.retime(ws, selections.of_workspace(ws), held_for, HOLD_FOR.of(ws.settings))


def _set_policy(ws: Workspace, given: SetPolicy, command: Event, at: int) -> str:
    return set_policy(ws, given.policy, command.source, given.expected_policy)


SET_POLICY: Final = Command(SetPolicy, _set_policy, is_for_twin=False)
