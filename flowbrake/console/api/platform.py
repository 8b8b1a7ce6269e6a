"""The operator's routes, which reach across workspaces."""

from dataclasses import asdict

from fastapi import APIRouter, Request, Response

from flowbrake.console.api.shapes import Output, TenantList, json_body, problems, reply
from flowbrake.console.context import ConsoleDep, Operator
from flowbrake.console.inputs import read_json
from flowbrake.processors.model.port import Json

router = APIRouter(tags=["operate"])


@router.get("/workspaces", response_model=TenantList)
def list_workspaces(console: ConsoleDep, _operator: Operator) -> Response:
    """Every workspace with its figures, in order of name."""
    return reply(
        {"items": [asdict(each) | {"stopped": each.stopped and each.stopped.describe()} for each in console.tenants()]}
    )


@router.get("/platform", response_model=Json)
def read_platform(console: ConsoleDep, _operator: Operator) -> Response:
    """The platform as it was last set, or `{}`."""
    return reply(console.history.platform())


@router.put(
    "/platform",
    response_model=Output,
    responses=problems(400, 413, 503, 504),
    openapi_extra=json_body({"type": "object", "examples": [{"defaults": {"preset": "adaptive"}}]}),
)
async def set_platform(request: Request, console: ConsoleDep, operator: Operator) -> Response:
    """Replaces the platform with the body, which is a platform file as JSON. The reply is the command's answer."""
    return reply(await console.set_platform(operator, read_json(await request.body())))
