"""Tells a workspace's admin, and through the metrics the operator, that one of the platform's ceilings was met."""

from typing import Final

from flowbrake.processors.executions.notices import Notice
from flowbrake.processors.model.port import Json
from flowbrake.processors.workspaces.workspace import Workspace

NOTICE: Final = Notice(
    "ceiling", "warning", "A ceiling of the platform was reached", "the workspace reached a ceiling of the platform"
)


def tell(ws: Workspace, ceiling: str, limit: int, story: str, kind: str = "") -> None:
    if NOTICE.is_news(ws, ceiling + kind):
        about: Json = {"ceiling": ceiling, "kind": kind, "limit": limit}
        if not kind:
            del about["kind"]
        NOTICE.send(ws, f"{story} Only the platform's operator can raise this ceiling.", about, None)
