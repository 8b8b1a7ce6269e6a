"""The operator's routes, which reach across workspaces."""

from fastapi import APIRouter, Response

from flowbrake.console.api.shapes import reply
from flowbrake.console.context import ConsoleDep, Operator
from flowbrake.processors.model.port import Json

router = APIRouter(tags=["operate"])


@router.get("/platform", response_model=Json)
def read_platform(console: ConsoleDep, _operator: Operator) -> Response:
    """The platform as it was last set, or `{}`."""
    return reply(console.history.platform())
