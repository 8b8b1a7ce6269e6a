"""What a step sets in motion: the event with which a host reports it, or a call of another workflow."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from flowbrake.analysis.partial import GappedText, foresee
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.definitions.templates import Whole
from flowbrake.processors.model.events import STEP_RESULT
from flowbrake.processors.model.port import Json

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
        return self.step.kind.calls is None

    @property
    def is_result(self) -> bool:
        return self.via == STEP_RESULT

    @property
    def is_hand_off(self) -> bool:
        return self.step.kind.calls == "hand_off"

    @property
    def parameters(self) -> Json:
        """As they are written, those that reach the host."""
        return {key: value for key, value in self.step.spec.items() if key not in ("id", "do", "subject")}

    def parameter(self, key: str) -> Any:
        """As it is written, the step's parameter that this key of the event's data repeats."""
        assert self.step.kind.report is not None
        return self.step.spec[self.step.kind.report.repeats[key]]

    def untagged(self) -> "Effect":
        """The same change, from a host that reports it under an API key of its own."""
        return replace(self, known={**self.known, "event.source": GappedText(("api:", ""))}, tagged=False)


def effect_of(origin: int, workflow: Workflow, step: Step) -> Effect | None:
    if step.kind.calls:
        return Effect(origin, workflow, step, step.do, "same", {})
    if (report := step.kind.report) is None:
        return None
    known = {key: foresee(step.spec[parameter]) for key, parameter in report.repeats.items()}
    return _event(origin, workflow, step, report.event, record_of(step), known)


def result_of(origin: int, workflow: Workflow, step: Step) -> Effect | None:
    """A host may report what became of any step that it is sent, in a `try` or not."""
    return None if step.cap is None else _event(origin, workflow, step, STEP_RESULT, _aim_of(step), {})


def _event(origin: int, workflow: Workflow, step: Step, type: str, record: Record, data: Json) -> Effect:
    known = {**data, "event.type": type, "event.source": workflow.tag}
    if record == "fixed" and step.model.subject:
        known["event.subject"] = step.model.subject
    return Effect(origin, workflow, step, type, record, known)


def record_of(step: Step) -> Record:
    return "other" if step.creates_a_record else _aim_of(step)


def _aim_of(step: Step) -> Record:
    subject = step.subject
    if subject is None or (isinstance(subject, Whole) and subject.lookups[0].path == "event.subject"):
        return "same"
    return "other" if subject.lookups else "fixed"
