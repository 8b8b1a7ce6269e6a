"""Holding work for good. Only `held.release` lets it go, so the admin is always told."""

from typing import Final

from flowbrake.processors.executions import outputs
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.notices import Notice
from flowbrake.processors.executions.reasons import Hold, guard_queue
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.port import Json
from flowbrake.processors.workspaces.workspace import Workspace

NAMED_IN_AN_HOUR: Final = 10  # for each workflow and reason


class Alarm(Hold):
    """A reason to hold work, and a notification of the same name. `advice` is the command that its `action` gives."""

    def __init__(self, name: str, words: str, headline: str, advice: str = "held.release") -> None:
        super().__init__(name, words, "held.release")
        self.notice = Notice(name, "warning", words, headline)
        self.advice = advice

    def queues(self, ws: Workspace, ex: Execution) -> list[str]:
        return [guard_queue(ws, ex.workflow.code)]

    def action(self, ex: Execution) -> Json:
        return outputs.command(self.advice, workflow=ex.workflow.id, reason=self.name)

    def on_chosen(self, ws: Workspace, ex: Execution) -> None:
        """An admin has dealt with what was held, so any more is news."""
        self.notice.forget(ws, ex.workflow.code + ex.pair)

    def tell(self, ws: Workspace, ex: Execution, detail: str) -> None:
        """Once a day for the workflow."""
        if self.notice.is_news(ws, ex.workflow.code, DAY):
            self.notice.send(ws, detail, {"workflow": ex.workflow.id}, self.action(ex))

    def tell_of(self, ws: Workspace, ex: Execution, attribute: str, value: str, detail: str) -> None:
        """Once a day for the execution's `pair`, with an action that touches nothing else."""
        if not self.notice.is_news(ws, ex.workflow.code + ex.pair, DAY):  # workflows may share a pair
            return
        about: Json = {"workflow": ex.workflow.id}
        place = self.notice.count(ws, ex.workflow.code)
        if place <= NAMED_IN_AN_HOUR:
            about[attribute] = value
        elif place == NAMED_IN_AN_HOUR + 1:
            detail += " So is work for many others, which only the log will name for the rest of this hour."
        else:
            return
        self.notice.send(ws, detail, about, outputs.command(self.advice, **about, reason=self.name))
