"""What a step sets in motion: the event with which a host reports it, or a call of another workflow."""

from dataclasses import dataclass, replace
from typing import Final, Literal

from flowbrake.analysis.partial import GappedText, foresee
from flowbrake.processors.definitions.program import CALLS, Step, Workflow
from flowbrake.processors.definitions.templates import Whole
from flowbrake.processors.model.port import Json

HAND_OFF: Final = "trigger_workflow"

# The event for each kind of step, and which parameter each key of its data repeats. A `webhook` or `custom` has none.
REPORTS: Final[dict[str, tuple[str, dict[str, str]]]] = {
    "update_field": ("field.changed", {"field": "field", "new": "value"}),
    "add_tag": ("tag.added", {"tag": "tag"}),
    "remove_tag": ("tag.removed", {"tag": "tag"}),
    "send_message": ("message.sent", {}),
    "ai_reply": ("message.sent", {}),
    "ask_question": ("message.sent", {}),
    "send_email": ("email.sent", {}),
    "notify": ("notification.sent", {}),
    "log_activity": ("activity.logged", {}),
    "create_record": ("record.created", {}),
}

Record = Literal["same", "fixed", "other"]
"""The record that an effect lands on: the execution's own, one that the step names, or one that may be new."""


@dataclass(frozen=True, eq=False)
class Effect:
    origin: int
    """The graph's node from which the step is reached."""
    workflow: Workflow
    step: Step
    via: str
    """An event type, `start_workflow` or `trigger_workflow`."""
    record: Record
    known: Json
    """What is known of the event, as `partial.value_at` reads it."""
    tagged: bool = True

    @property
    def is_event(self) -> bool:
        return self.step.do not in CALLS

    @property
    def is_hand_off(self) -> bool:
        return self.step.do == HAND_OFF

    def untagged(self) -> "Effect":
        """The same change, from a host that reports it under an API key of its own."""
        return replace(self, known={**self.known, "event.source": GappedText(("api:", ""))}, tagged=False)


def effect_of(origin: int, workflow: Workflow, step: Step) -> Effect | None:
    if step.do in CALLS:
        return Effect(origin, workflow, step, step.do, "same", {})
    if step.do not in REPORTS:
        return None
    event, repeats = REPORTS[step.do]
    known = {key: foresee(step.spec[parameter]) for key, parameter in repeats.items()}
    known |= {"event.type": event, "event.source": workflow.tag}
    record = record_of(step)
    if record == "fixed" and step.model.subject:
        known["event.subject"] = step.model.subject
    return Effect(origin, workflow, step, event, record, known)


def record_of(step: Step) -> Record:
    subject = step.subject
    if step.do == "create_record":
        return "other"
    if subject is None or (isinstance(subject, Whole) and subject.lookups[0].path == "event.subject"):
        return "same"
    return "other" if subject.lookups else "fixed"
