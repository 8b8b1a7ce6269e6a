"""Steps that send a message, and wait for the customer's reply in that conversation.

The oldest open question that a reply fits takes it. A reply that fits none starts workflows like any other message.
"""

from collections.abc import Callable
from typing import Any, Final

from flowbrake.processors.definitions.paths import Context
from flowbrake.processors.definitions.program import Trigger
from flowbrake.processors.definitions.step import Report, Step
from flowbrake.processors.executions.execution import Execution, Index
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import FAILED
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.values import MISSING
from flowbrake.processors.model.work import Meter
from flowbrake.processors.steps.kit import action, waiting
from flowbrake.processors.steps.kit.kind import Hearing, Kind
from flowbrake.processors.steps.kit.run import Frame, Run
from flowbrake.processors.tables import keys
from flowbrake.processors.workspaces.workspace import Workspace

NO_CONVERSATION: Final = Reason("no_conversation", FAILED, "A question had no conversation to go to")
QUESTIONS: Final = Index("Q")  # by conversation and serial
OWN_KEYS: Final = ("save_as", "timeout")

Reader = Callable[[Any, Any], Any]
"""Given a step's model and a reply's text, the answer; or `MISSING`, where the reply doesn't fit."""
_READERS: Final[dict[str, Reader]] = {}


def question(model: Any, read: Reader | None = None) -> Kind:
    """With no `read`, any reply fits."""
    kind = Kind(
        model=model,
        sent_as="ask_question",
        cap="message",
        sender="system",
        report=Report("message.sent"),
        waits=True,
        prepare=_prepare,
        run=_run,
        hearing=_HEARING,
        conclude=_conclude,
    )
    if read is not None:
        _READERS[kind.do] = read
    return kind


def _prepare(step: Step) -> None:
    action.compile_params(step, OWN_KEYS)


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
    if ws.live is not None:  # a question in shadow was never asked
        return []
    if event.conversation is None or event.is_own_message() or event.is_auto_reply() or intercepting:
        return []
    return [_prefix(ws, event.conversation)]


def _answer(step: Step, reply: Event) -> Any:
    text, read = reply.data.get("text", MISSING), _READERS.get(step.do)
    return text if read is None else read(step.model, text)


def _accepts(reply: Event, context: Context, step: Step, meter: Meter) -> bool:
    return step.do not in _READERS or _answer(step, reply) is not MISSING


def _conclude(ex: Execution, step: Step, reply: Event | None) -> None:
    waiting.save(ex, step, MISSING if reply is None else _answer(step, reply))


_HEARING: Final = Hearing(find=_find, accepts=_accepts, event_type="message.received", takes_event=True)
