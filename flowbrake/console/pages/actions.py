"""Each button's form, turned into commands."""

import asyncio
from decimal import Decimal, InvalidOperation
from typing import Annotated, Final, Literal

import orjson
from fastapi import APIRouter, Form, Response

from flowbrake.console.access import Permission
from flowbrake.console.errors import Refused
from flowbrake.console.history.holds import ATTRIBUTES, remedied_by
from flowbrake.console.pages import gates
from flowbrake.console.pages.gates import Gate, Held
from flowbrake.console.pages.outcomes import BAD_CAP
from flowbrake.console.pages.presets import OFFERED
from flowbrake.console.pages.pressing import Action, Order, in_lists, press
from flowbrake.console.pages.rendering import Visit, VisitDep, redirect
from flowbrake.processors.definitions.settings import PRESET
from flowbrake.processors.model.port import Json

MAX_CAP: Final = 10**15

router = APIRouter(prefix="/actions")


class OnWorkflow(Action):
    workflow: str


class AtGate(Action):
    held: Held = "release"
    workflow: str = ""
    """At a gate of the whole workspace: to discard the work of this one alone."""
    drop_steps: bool = False
    """Hosts drop the steps that they have kept back where a resume says `held: discard`."""


class Resume(AtGate):
    workflow: str
    cap_email: str = ""
    cap_notification: str = ""
    cap_webhook: str = ""
    cap_update: str = ""
    cap_message: str = ""


class Retime(OnWorkflow):
    version: int


class Reset(AtGate):
    to: Literal["closed"] | None = None


class OnHeldWork(Action):
    held: Literal["release", "discard"]
    only: str
    """The command's arguments as JSON, since a form's own fields don't keep a line break in an id as it is."""


class OnExecutions(Action):
    execution: str = ""
    workflow: str = ""
    subject: str = ""


class Cancel(OnExecutions):
    bulk_start: str = ""
    """The command's `event` and `event_source`, as JSON."""


@router.post("/resume")
async def resume(visit: VisitDep, form: Annotated[Resume, Form()]) -> Response:
    typed = {name.removeprefix("cap_"): text.strip() for name, text in form if name.startswith("cap_")}
    caps = {kind: _read_cap(text) for kind, text in typed.items() if text and form.held != "discard"}
    if None in caps.values():
        return redirect(form.back, outcome=BAD_CAP)
    state = await asyncio.to_thread(visit.workspace.workflow, form.workflow)
    gate = gates.of_workflow(form.workflow, state is not None and state.pause is not None)
    return await _through(visit, form, gate, {"hourly_caps": caps} if caps else {})


@router.post("/reset")
async def reset(visit: VisitDep, form: Annotated[Reset, Form()]) -> Response:
    gate = await asyncio.to_thread(gates.of_breaker, visit.workspace)
    if form.to and not gate.shut_as:
        trial = Order(gate.command, {"to": form.to, "expected_state": "half_open", "executions": []})
        has_moved = await asyncio.to_thread(gate.has_moved, visit.workspace, form.shown)
        return await press(visit, form, [] if has_moved else [trial])
    return await _through(visit, form, _narrowed(gate, form), _given(form, "to"))


@router.post("/resume-workspace")
async def resume_workspace(visit: VisitDep, form: Annotated[AtGate, Form()]) -> Response:
    gate = await asyncio.to_thread(gates.of_stop, visit.workspace)
    return await _through(visit, form, _narrowed(gate, form), {})


def _narrowed(gate: Gate, form: AtGate) -> Gate:
    return gate._replace(scope=_given(form, "workflow")) if form.held == "discard" else gate


async def _through(visit: Visit, form: AtGate, gate: Gate, arguments: Json) -> Response:
    """Discarding leaves the gate as it is. Releasing opens it, and what is released still meets every guard."""
    visit.principal.require(Permission.OPERATE)
    if await asyncio.to_thread(gate.has_moved, visit.workspace, form.shown):
        return await press(visit, form, [], about=gate.scope.get("workflow", ""))
    shown = await asyncio.to_thread(visit.workspace.holds.shown, gate.only, form.shown)
    latest = {(each.workflow, each.subject): each for each in shown}
    kept = {"release": set(shown), "latest": set(latest.values()), "discard": set()}[form.held]
    discards = in_lists("held.discard", [each.entry for each in shown if each not in kept])
    releases = in_lists("held.release", [each.entry for each in shown if each in kept], excuse=False)
    if gate.shut_as and form.held != "discard":
        first = releases.pop(0).arguments["executions"] if releases and not form.drop_steps else []
        opening = {**gate.scope, **arguments, "expected_state": gate.shut_as, "executions": first}
        releases.insert(0, Order(gate.command, opening | ({"held": "discard"} if form.drop_steps else {})))
    main = len(discards) if releases else 0
    about = gate.scope.get("workflow", "")
    return await press(visit, form, discards + releases, main=main, about=about, covered=len(shown))


@router.post("/held")
async def held(visit: VisitDep, form: Annotated[OnHeldWork, Form()]) -> Response:
    visit.principal.require(Permission.OPERATE)
    only = _read_names(form.only, "only", ("workflow", "reason"), ATTRIBUTES)
    shown = await asyncio.to_thread(visit.workspace.holds.shown, only, form.shown)
    orders = in_lists(f"held.{form.held}", [each.entry for each in shown])
    return await press(visit, form, orders, covered=len(shown))


@router.post("/cancel")
async def cancel(visit: VisitDep, form: Annotated[Cancel, Form()]) -> Response:
    visit.principal.require(Permission.CANCEL)
    arguments = _given(form, "execution", "workflow", "subject")
    if form.bulk_start:
        arguments |= _read_names(form.bulk_start, "bulk_start", ("event", "event_source"))
    if form.execution or form.bulk_start:
        return await press(visit, form, [Order("execution.cancel", arguments)])
    shown = await asyncio.to_thread(visit.workspace.holds.shown_unfinished, form.workflow, form.subject, form.shown)
    return await press(visit, form, in_lists("execution.cancel", shown), covered=len(shown))


@router.post("/restart")
async def restart(visit: VisitDep, form: Annotated[OnExecutions, Form()]) -> Response:
    visit.principal.require(Permission.OPERATE)
    only = {**_given(form, "workflow"), "reason": remedied_by("execution.restart")}
    paused = await asyncio.to_thread(visit.workspace.holds.shown, only, form.shown)
    shown = [
        each.entry
        for each in paused
        if (form.execution == each.entry.partition("-")[0] if form.execution else form.workflow)
        if form.subject in ("", each.subject)
    ]
    return await press(visit, form, in_lists("execution.restart", shown), covered=len(shown))


@router.post("/pause")
async def pause(visit: VisitDep, form: Annotated[OnWorkflow, Form()]) -> Response:
    return await press(visit, form, [Order("workflow.pause", _given(form, "workflow"))], about=form.workflow)


@router.post("/preset")
async def preset(visit: VisitDep, form: Annotated[Action, Form()]) -> Response:
    """On the policy as it is now, which may have changed since the page was drawn."""
    policy = await asyncio.to_thread(visit.workspace.policy)
    arguments = {"policy": {**policy, PRESET.name: OFFERED}, "expected_policy": policy}
    return await press(visit, form, [Order("policy.set", arguments)])


@router.post("/retime")
async def retime(visit: VisitDep, form: Annotated[Retime, Form()]) -> Response:
    """Publishes the definition as it is. With the version, that can't undo an edit which gets in between."""
    visit.principal.require(Permission.PUBLISH)
    state = await asyncio.to_thread(visit.workspace.workflow, form.workflow)
    if state is None:
        raise Refused(404, "This workspace has no such workflow. It may have been deleted.", "workflow")
    arguments = {"definition": state.definition, "expected_version": min(form.version, state.version), "retime": True}
    return await press(visit, form, [Order("workflow.publish", arguments)])


def _read_cap(text: str) -> int | None:
    """A browser's number field also allows `1e3` and `1000.0`. A cap of 0 would pause the workflow again at once."""
    try:
        cap = Decimal(text)
    except InvalidOperation:
        return None
    return int(cap) if cap.is_finite() and 1 <= cap < MAX_CAP and cap == int(cap) else None


def _read_names(text: str, field: str, required: tuple[str, ...], optional: tuple[str, ...] = ()) -> Json:
    """With less than is required, the command would cover work that no button showed."""
    try:
        given = orjson.loads(text)
    except orjson.JSONDecodeError:
        given = None
    is_well_named = isinstance(given, dict) and set(required) <= given.keys() <= {*required, *optional}
    if not (is_well_named and all(isinstance(value, str) and value for value in given.values())):
        raise Refused(422, f"`{field}` must be a JSON object that gives `{'` and `'.join(required)}` as text.", field)
    return dict(given)


def _given(form: Action, *names: str) -> Json:
    return {name: value for name in names if (value := getattr(form, name))}
