"""The banner that says what came of a button. It is worded anew at each refresh, so it never outlives the truth."""

from collections.abc import Mapping
from typing import Final, Literal, NamedTuple

from flowbrake.console.history import Workspace
from flowbrake.console.pages import wording
from flowbrake.processors.commands.held_work import AFTER_EARLIER_RELEASES

CHANGED: Final = "changed"
BAD_CAP: Final = "bad-cap"
UNANSWERED: Final = "unanswered"
SET_WORK_GOING: Final = (
    "workspace.resume",
    "workflow.resume",
    "workflow.start",
    "held.release",
    "execution.restart",
    "breaker.reset",
)


class Banner(NamedTuple):
    tone: Literal["good", "warn", "bad"]
    text: str
    is_final: bool = True


_WITH_NO_ANSWER: Final = {
    CHANGED: Banner(
        "bad", "Nothing was done, since things had changed after that page was drawn. This is how they stand now."
    ),
    BAD_CAP: Banner("bad", "Nothing was changed: a cap must be a whole number of steps an hour, and 1 or more."),
    UNANSWERED: Banner("warn", "The command is stored, and takes effect once a worker reads it.", is_final=False),
}


class Outcome(NamedTuple):
    """As it travels in the query of the page to which a button leads back."""

    answer: str = ""
    """The command's id."""
    about: str = ""
    """Its workflow."""
    covered: str = ""
    outcome: str = ""
    """Why there may be no answer."""

    @classmethod
    def of(cls, query: Mapping[str, str]) -> "Outcome":
        return cls(*(query.get(name, "") for name in cls._fields))

    def query(self) -> dict[str, str]:
        return {name: value for name, value in self._asdict().items() if value}

    def banner(self, workspace: Workspace, source: str) -> Banner | None:
        entry = workspace.answer(self.answer, source) if self.answer else None
        if entry is None:
            return _WITH_NO_ANSWER.get(self.outcome)
        if entry["data"].get("reason") == "state_changed":
            return _WITH_NO_ANSWER[CHANGED]
        accepted, text = wording.answer(entry)
        if not accepted:
            return Banner("bad", text)
        command = entry["data"]["command_type"]
        state = workspace.workflow(self.about) if self.about else None
        if undone := _undone(command, workspace, state and state.pause is not None):
            return Banner("warn", undone)
        if command in SET_WORK_GOING and (obstacle := obstacle_in(workspace)):
            done = "The workflow is no longer paused." if command == "workflow.resume" else text
            return Banner("warn", f"{done} But {obstacle}.")
        if command == "workflow.start" and state and state.pause:
            return Banner("warn", "The start was accepted, but it is held until the workflow is resumed.")
        if self.covered.isdecimal() and len(self.covered) < 16:
            caveat = AFTER_EARLIER_RELEASES if entry["data"]["detail"].endswith(AFTER_EARLIER_RELEASES) else ""
            text += f" That covers the work that was shown, {wording.counted(int(self.covered), 'execution')}{caveat}."
        return Banner("good", text)


def obstacle_in(workspace: Workspace) -> str | None:
    """What keeps all released work from running, as the end of a sentence."""
    if workspace.stop():
        return "the workspace is stopped, so nothing is sent until it is resumed"
    if workspace.breaker().state == "open":
        return "the breaker is open, so nothing is sent until it is re-enabled"
    return None


def _undone(command: str, workspace: Workspace, is_paused: bool | None) -> str | None:
    match command:
        case "workflow.pause" if is_paused is False:
            return "You paused the workflow, and it has been resumed since."
        case "workflow.resume" if is_paused:
            return "You resumed the workflow, and it has been paused again since."
        case "workspace.pause" if not workspace.stop():
            return "You stopped the workspace, and it has been resumed since."
        case "workspace.resume" if workspace.stop():
            return "You resumed the workspace, and it has been stopped again since."
        case "breaker.reset" if workspace.breaker().state == "open":
            return "You reset the breaker, and it has opened again since."
    return None
