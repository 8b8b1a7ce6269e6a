"""Tells what started an execution. Its log entry names the event, but not that event's type, nor the trigger."""

from typing import Final, NamedTuple

from flowbrake.processors.language import compile_workspace
from flowbrake.processors.model.port import Json
from flowbrake.processors.pipeline import timetable
from flowbrake.simulator.world import Input

FOLDED: Final = ("field.changed", "tag.added", "tag.removed", "record.created", "record.updated")


class Origin(NamedTuple):
    type: str
    answers: str | None
    """The execution whose step the input reports or reacts to."""


class Origins:
    def __init__(self, workspace: Json) -> None:
        self.input: Input | None = None
        """The one that the engine has in hand."""
        remembers = "remember" in (workspace.get("policy") or {})
        workflows = compile_workspace(workspace).values() if remembers else ()
        self._watching = {workflow.id: workflow for workflow in workflows if workflow.watches}
        self._changes: dict[str, Origin] = {}  # by id, since a `when` may fire long after

    def begin(self, due: Input) -> None:
        self.input = due
        if self._watching and (type := due.document.get("type")) in FOLDED:
            self._changes[str(due.document.get("id"))] = Origin(type, due.answers)

    def end(self) -> None:
        self.input = None

    def of(self, entry: Json) -> Origin | None:
        """For an execution's first entry in the log."""
        data, due = entry["data"], self.input
        if due is None and data["initiated_by"] == timetable.SOURCE:
            return Origin(timetable.TYPE, None)
        workflow, change = self._watching.get(data["workflow"]), self._changes.get(data["event"])
        if workflow is not None and change is not None:
            is_heard = any(trigger.event == change.type for trigger in workflow.triggers)
            if not is_heard or (due is None and any(watch.length or watch.calendar for watch in workflow.watches)):
                return Origin(f"when, after {change.type}", change.answers)
        return None if due is None else Origin(str(due.document.get("type")), due.answers)
