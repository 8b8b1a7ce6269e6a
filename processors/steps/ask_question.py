"""Sends a message, and waits for the customer's next one in that conversation. The oldest open question takes it."""

from typing import Final, Literal

from flowbrake.processors.definitions.models import ActionModel, Needed, SaveAs
from flowbrake.processors.definitions.problems import Duration
from flowbrake.processors.definitions.program import Trigger
from flowbrake.processors.definitions.step import Report, Step
from flowbrake.processors.executions.execution import Execution, Index
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import FAILED
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.values import MISSING
from flowbrake.processors.steps.kit import action, waiting
from flowbrake.processors.steps.kit.kind import Hearing, Kind
from flowbrake.processors.steps.kit.run import Frame, Run
from flowbrake.processors.tables import keys
from flowbrake.processors.workspaces.workspace import Workspace

NO_CONVERSATION: Final = Reason("no_conversation", FAILED, "A question had no conversation to go to")
QUESTIONS: Final = Index("Q")  # by conversation and serial
OWN_KEYS: Final = ("save_as", "timeout")


class AskQuestion(ActionModel):
    do: Literal["ask_question"]
    text: Needed
    save_as: SaveAs = None
    timeout: Duration = 7 * DAY


def _prefix(ws: Workspace, conversation: str) -> str:
    return QUESTIONS.key(ws.scope, keys.part(conversation))


def _run(run: Run, frame: Frame, step: Step) -> bool:
    conversation = run.ex.event.conversation
    if conversation is None:
        return run.fail(step, NO_CONVERSATION, "the event has no `conversation` in which an answer could come")
    if (ended := action.emit(run, frame, step)) is not None:
        return ended
    prefix = _prefix(run.ws, conversation)
    return waiting.listen(run, step, QUESTIONS, prefix, run.ws.now, f"waits for an answer in {conversation}")


def _find(ws: Workspace, event: Event, intercepting: list[Trigger]) -> list[str]:
    if event.conversation is None or event.is_own_message() or event.is_auto_reply() or intercepting:
        return []
    return [_prefix(ws, event.conversation)]


def _conclude(ex: Execution, step: Step, answer: Event | None) -> None:
    waiting.save(ex, step, MISSING if answer is None else answer.data.get("text", MISSING))


KIND: Final = Kind(
    model=AskQuestion,
    cap="message",
    sender="system",
    report=Report("message.sent"),
    waits=True,
    prepare=lambda step: action.compile_params(step, OWN_KEYS),
    run=_run,
    hearing=Hearing(find=_find, event_type="message.received", takes_event=True),
    conclude=_conclude,
)
