"""The operator's page, and the emergency stop, which a workspace's own admins have too."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Final, Literal

from fastapi import APIRouter, Form, Query, Request, Response

from flowbrake.console.access import NO_WORKSPACE
from flowbrake.console.context import TENANTS_PAGE, ConsoleDep, Operator
from flowbrake.console.history.tenants import Tenant
from flowbrake.console.pages.outcomes import Outcome
from flowbrake.console.pages.pressing import Action, Order, press
from flowbrake.console.pages.rendering import Visit, VisitDep

PAGE_SIZE: Final = 50

Sort = Literal["load", "held", "loops", "ceilings", "name"]
WEIGHTS: Final[dict[Sort, Callable[[Tenant], tuple[int, ...]]]] = {
    "load": lambda tenant: (tenant.ran,),
    "held": lambda tenant: (tenant.held, tenant.ran),
    "loops": lambda tenant: (tenant.loops, tenant.ran),
    "ceilings": lambda tenant: (tenant.at_ceiling, len(tenant.ceilings_met), tenant.ran),
    "name": lambda tenant: (),
}
State = Literal["", "stopped", "ceiling", "breaker"]
STATES: Final[dict[State, Callable[[Tenant], object]]] = {
    "": lambda tenant: True,
    "stopped": lambda tenant: tenant.stopped,
    "ceiling": lambda tenant: tenant.ceilings_met or tenant.at_ceiling,
    "breaker": lambda tenant: tenant.breaker == "open",
}

router = APIRouter()


@router.get(TENANTS_PAGE)
def tenants(
    request: Request,
    console: ConsoleDep,
    operator: Operator,
    sort: Sort = "load",
    name: str = "",
    only: State = "",
    page: Annotated[int, Query(ge=1)] = 1,
) -> Response:
    visit = Visit(request, console, replace(operator, workspace=NO_WORKSPACE))
    everyone = console.tenants()
    found = [each for each in everyone if name.strip().casefold() in each.workspace.casefold() and STATES[only](each)]
    found.sort(key=WEIGHTS[sort], reverse=True)  # which is stable, so equals stay in order of name
    outcome = Outcome.of(request.query_params)  # which here is `about` a workspace
    answer = outcome.banner(console.history.of(outcome.about), operator.source)
    return visit.render(
        "tenants.html",
        answer=answer and answer._replace(text=f"{outcome.about}: {answer.text}"),
        totals={state: sum(1 for each in everyone if is_in(each)) for state, is_in in STATES.items()},
        tenants=found[(page - 1) * PAGE_SIZE : page * PAGE_SIZE],
        more=len(found) > page * PAGE_SIZE,
        chosen={"sort": sort, "name": name, "only": only},
        page=page,
    )


@router.post("/actions/stop-workspace")
async def stop_workspace(visit: VisitDep, form: Annotated[Action, Form()]) -> Response:
    return await press(visit, form, [Order("workspace.pause", {})], about=visit.workspace.name)


@router.post("/actions/resume-tenant")
async def resume_tenant(visit: VisitDep, _operator: Operator, form: Annotated[Action, Form()]) -> Response:
    """With all that it holds by now, since the list shows none of that work."""
    return await press(visit, form, [Order("workspace.resume", {"held": "release"})], about=visit.workspace.name)
