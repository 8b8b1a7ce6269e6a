"""One press of a button in the editor. Whatever comes of it, the page comes back with the text as it was typed."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Final, Literal, TypeVar

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from flowbrake.console.errors import Refused
from flowbrake.console.pages.editing.choices import Choice, choices
from flowbrake.console.pages.editing.documents import to_yaml
from flowbrake.console.pages.editing.edits import edit_named, status_of
from flowbrake.console.pages.editing.events import example_for, recent_events
from flowbrake.console.pages.editing.review import conflict, review
from flowbrake.console.pages.editing.sheets import Base, Sheet, WorkflowSheet
from flowbrake.console.pages.editing.starters import STARTERS
from flowbrake.console.pages.editing.trying import DAYS, try_out
from flowbrake.console.pages.editing.typed import Mistaken
from flowbrake.console.pages.rendering import Visit, link
from flowbrake.console.shares import Shares
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import fingerprint
from flowbrake.simulator import trial

AT_ONCE: Final = 3  # of which `Shares` gives a workspace one
WAIT_SECONDS: Final = 10
CHECKS: Final = Shares(AT_ONCE)
TRIALS: Final = Shares(AT_ONCE)

Result = TypeVar("Result")


class Filled(BaseModel):
    """The editor's form."""

    text: str = ""
    base: str = ""
    """A `Base`, as JSON. A form without one takes the text that the address opens."""
    event: str = ""
    recent: str = ""
    do: Literal["nothing", "review", "try", "try_recent", "merge", "overrule", "delete"] = "review"
    choice: str = ""
    """A `Choice`, as JSON."""


@asynccontextmanager
async def _turn(shares: Shares, workspace: str) -> AsyncIterator[None]:
    if not await shares.wait_for_room(workspace, 1, WAIT_SECONDS):
        raise Refused(503, "Too many drafts are being checked or tried just now: press again in a moment.")
    with shares.holding(workspace, 1):
        yield


class Desk:
    def __init__(self, visit: Visit, sheet: Sheet, text: str, base: Base, event: str = "") -> None:
        self.sheet = sheet
        self.text = text
        self.base = base
        self.event = event
        self._visit = visit

    async def read(self) -> Json:
        """Raises `Mistaken`."""
        return await self._in_turn(CHECKS, lambda: self.sheet.read(self.text))

    async def page(self, status: int = 200, /, **outcome: object) -> Response:
        def render() -> Response:
            workspace, id = self.sheet.workspace, self.sheet.id if isinstance(self.sheet, WorkflowSheet) else ""
            filed = workspace.filed(id) if id or self.sheet.is_policy else None
            shared = {"desk": self, "recent": recent_events(workspace, id), "filed": filed, "starters": STARTERS}
            return self._visit.render("editing/editor.html", status, **shared, **outcome)

        return await run_in_threadpool(render)

    async def review(self, remark: str | None = None, status: int = 200) -> Response:
        draft = await self.read()
        if overtaken := await run_in_threadpool(self.sheet.overtaken, self.base, draft):
            return await self.page(409, conflict=await self._in_turn(CHECKS, lambda: conflict(overtaken, draft)))
        found = await self._in_turn(CHECKS, lambda: review(self.sheet, draft, self.text))
        offered = choices(self.sheet, self._visit.principal, draft, self.base)
        await asyncio.gather(*(self._count_cancels(choice, draft) for choice in offered))
        return await self.page(status, review=found, draft=draft, choices=offered, remark=remark)

    async def catch_up(self, *, merging: bool) -> Response:
        """After a conflict. Nothing is saved yet: the review shows what the text would now change."""
        draft = await self.read()
        if merging and (overtaken := await run_in_threadpool(self.sheet.overtaken, self.base, draft)):
            found = await self._in_turn(CHECKS, lambda: conflict(overtaken, draft))
            if found.merged is None:
                return await self.page(409, conflict=found)
            self.text = await self._in_turn(CHECKS, lambda: to_yaml(found.merged))
        self.base = self.sheet.rebased(self.base)
        return await self.review()

    async def review_deletion(self, remark: str | None = None, status: int = 200) -> Response:
        sheet = self.sheet
        if not isinstance(sheet, WorkflowSheet) or sheet.state is None:
            raise Refused(404, "This workspace has no such workflow. It may have been deleted.")
        doomed = sheet.edit.state if sheet.edit else sheet.state
        choice = Choice(kind="deleted", workflow=doomed.id, version=doomed.version)
        await self._count_cancels(choice, {})
        return await self.page(status, deletion=choice, remark=remark)

    async def try_out(self) -> Response:
        draft = await self.read()
        workspace = await run_in_threadpool(self.sheet.once_published, draft)
        id = None if self.sheet.is_policy else str(draft["id"])
        if not self.event.strip():
            live = [each for each in workspace["workflows"] if status_of(each) == "published" and each.get("triggers")]
            self.event = example_for([draft] if id else live)
        try:
            tried = await self._in_turn(TRIALS, lambda: try_out(workspace, id, self.event, self._visit.now))
        except Mistaken as error:
            return await self.page(422, mistakes=error.mistakes, of_event=True)
        return await self.page(tried=tried, tried_id=id, budget=trial, days=DAYS)

    async def save(self, choice: Choice) -> Json | None:
        """The engine's answer, or None if the text is no longer the one that was reviewed."""
        answer = await run_in_threadpool(self.sheet.workspace.answer, choice.id, self._visit.principal.source)
        if answer is None:  # or it was pressed before, and the text may now clash with what that saved
            draft = {} if choice.kind == "deleted" else await self.read()
            if choice.kind != "deleted" and fingerprint(draft) != choice.shown:
                return None
            answer = await self._send(choice.command(draft, self.base))
        if answer["type"] == "command.accepted" and (retirement := choice.retirement()):
            await self._send(retirement)  # if it is refused, someone has saved that edit since, and it stays
        return answer

    def address_after(self, choice: Choice) -> str:
        if choice.kind == "policy":
            return "/workflows"
        edit = edit_named(choice.workflow, self.sheet.workflows)
        if choice.kind == "shadow":
            return link("/compare", workflow=choice.workflow)
        return link("/workflow", id=edit.of if edit and choice.kind == "deleted" else choice.workflow)

    async def _count_cancels(self, choice: Choice, draft: Json) -> None:
        if choice.version:  # or there is nothing under way
            choice.cancels = (await self._send(choice.rehearsal(draft)))["data"].get("cancels", 0)

    async def _send(self, command: Json) -> Json:
        return await self._visit.console.command(self._visit.principal, command)

    async def _in_turn(self, shares: Shares, work: Callable[[], Result]) -> Result:
        async with _turn(shares, self.sheet.workspace.name):
            return await run_in_threadpool(work)
