"""The dashboard: pages drawn on the server from the history, whose buttons send commands."""

from fastapi import APIRouter

from flowbrake.console.pages import (
    access,
    actions,
    erasing,
    executions,
    health,
    notifications,
    rendering,
    search,
    starting,
    tenants,
    workflows,
)
from flowbrake.console.pages.editing import comparing, routes
from flowbrake.console.pages.rendering import compile_templates, error_page

router = APIRouter()
for _part in (
    rendering,
    access,
    health,
    workflows,
    executions,
    erasing,
    search,
    notifications,
    actions,
    starting,
    tenants,
):
    router.include_router(_part.router)
router.include_router(routes.router)
router.include_router(comparing.router)

__all__ = ["compile_templates", "error_page", "router"]
