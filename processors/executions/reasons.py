"""The reasons that the log gives. Each is declared once, beside the code that gives it, with its words for a person."""

from collections.abc import Callable
from typing import Final

from flowbrake.processors.executions.execution import Execution, Index
from flowbrake.processors.executions.outputs import command
from flowbrake.processors.executions.states import CANCELED, FAILED, HELD, PAUSED
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspaces.workspace import Workspace

DECLARED: Final[dict[str, "Reason"]] = {}
HELD_QUEUES: Final = Index("H")  # by queue and ticket


class Reason:
    """`remedy` is the command that sets an execution going again which is parked for this reason."""

    def __init__(self, name: str, status: str, words: str, remedy: str | None = None) -> None:
        if DECLARED.setdefault(name, self) is not self:
            raise ValueError(f"the reason {name} is declared twice")
        self.name = name
        self.status = status
        self.words = words
        self.remedy = remedy

    def verdict(self, detail: str, setting: str | None = None, until: int | None = None) -> Verdict:
        return Verdict(self.status, self.name, detail, setting, until)


class Hold(Reason):
    """A reason to hold work. As it is, the work waits in its workflow's queue for `workflow.resume`."""

    def __init__(self, name: str, words: str, remedy: str = "workflow.resume") -> None:
        super().__init__(name, HELD, words, remedy)
        self.by_itself = False  # it goes on with no admin
        self.expires = True  # after `hold_for`
        self.is_a_test = False  # so its waits don't make up the time, or the test would be spoilt
        self.also_excuses = name  # when `held.release` lets it go

    def excuses(self, ex: Execution) -> bool:
        return ex.excused is not None and self.name in ex.excused

    def queues(self, ws: Workspace, ex: Execution) -> list[str]:
        """The prefixes in `HELD_QUEUES` under which it stands."""
        return [workflow_queue(ws, ex.workflow.code)]

    def action(self, ex: Execution) -> Json:
        """The command that would clear what is held."""
        return command("workflow.resume", workflow=ex.workflow.id)

    def on_chosen(self, ws: Workspace, ex: Execution) -> None:
        """`held.release` or `held.discard` has picked it out."""

    def on_enter(self, ws: Workspace, ex: Execution) -> None:
        """It is now held for this reason."""

    def on_leave(self, ws: Workspace, ex: Execution) -> None:
        """It no longer is, whatever becomes of it."""

    def on_release(self, ws: Workspace, ex: Execution) -> None:
        """It is about to be released, or discarded by a command that resumes."""


class Runaway(Reason):
    """A reason to pause one execution that has passed a count. `clear` resets that count when it is restarted."""

    def __init__(self, name: str, words: str, clear: Callable[[Execution], None]) -> None:
        super().__init__(name, PAUSED, words, "execution.restart")
        self.clear = clear


def hold_named(name: str | None) -> Hold:
    reason = DECLARED[name or ""]
    assert isinstance(reason, Hold)
    return reason


def workflow_queue(ws: Workspace, code: str) -> str:
    return HELD_QUEUES.key(ws.scope, "w" + code)


def guard_queue(ws: Workspace, code: str) -> str:
    """Of a workflow's held work that `workflow.resume` doesn't cover."""
    return HELD_QUEUES.key(ws.scope, "g" + code)


# Those that belong to no one guard or step.
MANUAL: Final = Reason("manual", CANCELED, "Someone canceled it")
DISCARDED: Final = Reason("discarded", CANCELED, "Held work was discarded")
CANCEL_ON: Final = Reason("cancel_on", CANCELED, "An event that cancels it arrived")
RECORD_ARCHIVED: Final = Reason("record_archived", CANCELED, "Its record was archived")
UNSAFE_EDIT: Final = Reason("unsafe_edit", CANCELED, "The workflow was edited where it stood")
BAD_TIME: Final = Reason("bad_time", FAILED, "A wait's time couldn't be read")
TOO_LARGE: Final = Reason("too_large", FAILED, "A step or its state was too large")
WAS_ERASED: Final = Reason("erased", CANCELED, "Its record, party or workspace was erased")
LEFT_SHADOW: Final = Reason("left_shadow", CANCELED, "It ran in shadow, and its workflow no longer does")
