"""Routes that read one workspace's history."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Final, Literal, TypeVar

from fastapi import APIRouter, Depends, Query, Request, Response

from flowbrake.console import history
from flowbrake.console.access import Principal
from flowbrake.console.api.shapes import Explanation, Page, Status, Workflow, WorkflowList, problems, reply
from flowbrake.console.context import Console, ConsoleDep, Reader
from flowbrake.console.database import now
from flowbrake.console.errors import Refused
from flowbrake.console.history.fold import REMEDIES
from flowbrake.console.history.holds import BY_ITSELF
from flowbrake.console.shares import Shares
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.clock import format_time
from flowbrake.processors.model.limits import MAX_ID_LENGTH
from flowbrake.processors.model.port import Json

MAX_PAGE_ITEMS: Final = 10_000
MAX_WAIT_SECONDS: Final = 300

T = TypeVar("T")

router = APIRouter(tags=["read"])

Id = Annotated[str, Query(min_length=1, max_length=MAX_ID_LENGTH)]
Filter = Annotated[str | None, Query(max_length=MAX_ID_LENGTH)]
ExecutionStatus = Literal["completed", "waiting", "held", "paused_by_failure", "failed", "canceled", "skipped"]


@dataclass(frozen=True)
class Paging:
    after: int
    limit: int
    wait: float
    long_polls: Shares

    async def page(
        self, console: Console, reader: Principal, read: Callable[..., history.Page], *, cursors: bool = False
    ) -> Response:
        page = await self.poll(console, reader, partial(read, after=self.after, limit=self.limit), lambda p: p.items)
        items = b",".join(item.body for item in page.items)
        more = b',"cursors":[%b]' % b",".join(b'"%d"' % item.cursor for item in page.items) if cursors else b""
        return Response(b'{"items":[%b],"next":"%d"%b}' % (items, page.next, more), media_type="application/json")

    async def poll(self, console: Console, reader: Principal, read: Callable[[], T], until: Callable[[T], object]) -> T:
        if self.wait and not self.long_polls.has_room(reader.workspace, 1):
            raise Refused(503, "Too many long polls are waiting: try again, or leave out `wait`.", "wait")
        with self.long_polls.holding(reader.workspace, 1 if self.wait else 0):
            result = await console.news.wait(None if reader.is_across else reader.workspace, read, self.wait, until)
        if self.wait and not console.tokens.is_live(reader.id):
            raise Refused(401, "That token was revoked while this request waited.")
        return result


async def paging(
    request: Request,
    after: Annotated[str | None, Query(description="The `next` of an earlier reply; else from the oldest.")] = None,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_ITEMS)] = 1000,
    wait: Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for a first item.")] = 0,
) -> Paging:
    try:
        return Paging(history.parse_cursor(after), limit, wait, request.app.state.long_polls)
    except history.BadCursor as error:
        raise Refused(422, f"`after` {error}.", "after") from None


PagingDep = Annotated[Paging, Depends(paging)]


@router.get("/log", response_model=Page)
async def read_log(
    console: ConsoleDep,
    reader: Reader,
    paging: PagingDep,
    workflow: Filter = None,
    subject: Filter = None,
    status: ExecutionStatus | None = None,
    reason: Filter = None,
    type: Filter = None,
    execution: Filter = None,
    cascade: Filter = None,
    shadow: bool | None = None,
) -> Response:
    """Every decision, with its reason. An entry must match all the filters that are given."""
    wanted = history.LogFilter(
        workflow=workflow,
        subject=subject,
        status=status,
        reason=reason,
        type=type,
        execution=execution,
        cascade=cascade,
        shadow=shadow,
    )
    return await paging.page(console, reader, partial(console.history.of(reader.workspace).log, wanted))


@router.get("/notifications", response_model=Page)
async def read_notifications(console: ConsoleDep, reader: Reader, paging: PagingDep) -> Response:
    """What an admin must hear of. Each one's `data.action` is the command that would put it right."""
    return await paging.page(console, reader, console.history.of(reader.workspace).notifications)


@router.get("/explain", response_model=Explanation)
def explain(console: ConsoleDep, reader: Reader, workflow: Id, subject: Id) -> Response:
    """Why a workflow did or didn't run on a record."""
    return reply(history.explain(console.history.of(reader.workspace), workflow, subject))


@router.get("/workflows", response_model=WorkflowList)
def list_workflows(console: ConsoleDep, reader: Reader) -> Response:
    """The current version of each workflow, drafts too, in order of id."""
    workspace = console.history.of(reader.workspace)
    policy = LANGUAGE.read_policy(workspace.policy_in_force())
    return reply({"items": [_describe(each, policy) for each in workspace.workflows().values()]})


@router.get("/workflows/{workflow:path}", response_model=Workflow, responses=problems(404))
def read_workflow(console: ConsoleDep, reader: Reader, workflow: str) -> Response:
    """The current version of one workflow."""
    workspace = console.history.of(reader.workspace)
    state = workspace.workflow(workflow)
    if state is None:
        raise Refused(404, "This workspace has no workflow with that id.", "workflow")
    return reply(_describe(state, LANGUAGE.read_policy(workspace.policy_in_force())))


@router.get("/status", response_model=Status)
def read_status(console: ConsoleDep, reader: Reader) -> Response:
    """The policy, the ceilings, the stop, the breaker, and how many executions are unfinished and why."""
    workspace = console.history.of(reader.workspace)
    unfinished = [
        {
            **each._asdict(),
            "reason": each.reason or None,
            "needs_admin": each.reason in REMEDIES and each.reason not in BY_ITSELF,
            "remedy": REMEDIES.get(each.reason),
        }
        for each in workspace.standing()
    ]
    stop = workspace.stop()
    return reply(
        {
            "policy": workspace.policy(),
            "policy_in_force": workspace.policy_in_force(),
            "ceilings": workspace.terms().ceilings.written(),
            "ceiling_use": [use._asdict() for use in workspace.ceiling_use(now())],
            "stopped": stop and stop.describe(),
            "shadow": workspace.is_in_shadow(),
            "breaker": workspace.breaker().state,
            "unfinished": unfinished,
        }
    )


def _describe(state: history.WorkflowState, policy: Json) -> Json:
    return {
        "id": state.id,
        "version": state.version,
        "status": state.status,
        "changed": format_time(state.time),
        "paused": state.pause,
        "hourly_caps": state.hourly_caps,
        "caps_in_force": state.caps_in_force(policy),
        "definition": state.definition,
    }
