"""Counts the running executions that an edit or a deletion would cancel, before it is made."""

from collections.abc import Collection
from typing import Annotated

from pydantic import Field

from flowbrake.processors.commands import progress
from flowbrake.processors.commands.command import Rejection
from flowbrake.processors.definitions.problems import Strict
from flowbrake.processors.executions import execution
from flowbrake.processors.executions.execution import EXECUTIONS
from flowbrake.processors.pipeline import selections
from flowbrake.processors.workspaces import jobs
from flowbrake.processors.workspaces.workspace import Deployed, Workspace


class Careful(Strict):
    """What a command that changes a workflow may ask."""

    expected_version: Annotated[int, Field(ge=0)] | None = None
    max_cancels: Annotated[int, Field(ge=0)] | None = None
    dry_run: bool = False


def count(ws: Workspace, workflow: Deployed, at_steps: Collection[str] | None, given: Careful) -> int:
    """Those that stand at these steps or, with None, anywhere in it. Raises `Rejection` if they are too many."""
    own = EXECUTIONS.key(ws.scope)

    def survey(state: progress.Staged) -> bool:
        for key in jobs.walk(ws, state, selections.inside_workflow(ws, workflow)):
            ex = execution.load(ws, key[len(own) :]) if key.startswith(own) else execution.load_indexed(ws, key)
            if ex is not None and (
                at_steps is None or any(it.workflow == workflow.id and it.step in at_steps for it in ex.places())
            ):
                state["found"] = state.get("found", 0) + 1
        return state["done"]

    found = progress.run(ws, [survey]) if ws.ledger.unfinished and (at_steps is None or at_steps) else 0
    if given.max_cancels is not None and found > given.max_cancels:
        detail = f"it would cancel {running(found)} of `{workflow.id}`, and `max_cancels` is {given.max_cancels:,}"
        raise Rejection("would_cancel", detail, found)
    return found


def running(number: int) -> str:
    return f"{number:,} running execution{'s' * (number != 1)}"
