"""The HTTP API, under /v1."""

from fastapi import APIRouter

from flowbrake.console.api import definitions, hosts, platform, reading, search, sending, tokens, versions
from flowbrake.console.api.shapes import problems

router = APIRouter(prefix="/v1", responses=problems(401, 403, 422))
router.include_router(sending.router)
router.include_router(hosts.router)
router.include_router(versions.router)  # before the route that takes any path under /workflows for an id
router.include_router(reading.router)
router.include_router(definitions.router)
router.include_router(search.router)
router.include_router(tokens.router)
router.include_router(platform.router)
