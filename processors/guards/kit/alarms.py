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
        tell_again(ws, self.notice, ex)

    def tell(self, ws: Workspace, ex: Execution, detail: str) -> None:
        """Once a day for the workflow."""
        if self.notice.is_news(ws, _matter(ex), DAY):
            self.notice.send(ws, detail, {"workflow": ex.workflow.id}, self.action(ex))

    def tell_of(self, ws: Workspace, ex: Execution, attribute: str, value: str, detail: str) -> None:
        tell_of_pair(ws, self.notice, self.advice, ex, attribute, value, detail)


def _matter(ex: Execution) -> str:
    return ex.pair or ex.workflow.code


def tell_again(ws: Workspace, notice: Notice, ex: Execution) -> None:
    """An admin has dealt with what was held, so any more is news."""
    notice.forget(ws, _matter(ex))


def tell_of_pair(ws: Workspace, notice: Notice, advice: str, ex: Execution, by: str, value: str, detail: str) -> None:
    """Once a day for the execution's `pair`, with an action that touches nothing else."""
    workflow = ex.workflow
    if not notice.is_news(ws, _matter(ex), DAY):
        return
    about: Json = {"workflow": workflow.id}
    place = notice.count(ws, workflow.code)
    if place <= NAMED_IN_AN_HOUR:
        about[by] = value
    elif place == NAMED_IN_AN_HOUR + 1:
        detail += " So is work for many others, which only the log will name for the rest of this hour."
    else:
        return
    notice.send(ws, detail, about, outputs.command(advice, **about, reason=notice.kind))
