"""Finds keys that are valid, but mean something other than what they look like."""

from collections.abc import Iterator
from difflib import get_close_matches

from flowbrake.analysis.finding import Finding
from flowbrake.analysis.graph import TriggerGraph
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.definitions.templates import PLACEHOLDER
from flowbrake.processors.steps import ask_question


def slips(graph: TriggerGraph) -> Iterator[Finding]:
    for workflow, first, _ in graph.nodes:
        if first == 0:
            for detail in _slips_in(workflow):
                yield Finding("slip", (workflow.id,), f"{workflow.id}: {detail}")


def _slips_in(workflow: Workflow) -> Iterator[str]:
    for listener in (*workflow.triggers, *workflow.cancel_on):
        if "*" in listener.event:
            yield f"`{listener.event}` is no pattern. Event types match exactly, so list each one."
    for step in workflow.steps:
        if step.cap is not None:
            yield from (f"step {step.id} {detail}" for detail in _slips_in_action(step))


def _slips_in_action(step: Step) -> Iterator[str]:
    if " " in PLACEHOLDER.sub("", step.model.subject or ""):
        yield "has a title in `subject`, which names the record to act on. Use another key, such as `title`."
    if "if" in step.spec:
        yield "always runs: its `if` is only passed on to the host. Put the step in a `branch`."
    if step.kind is ask_question.KIND:
        for key in step.model.model_extra:
            if meant := get_close_matches(key, ask_question.OWN_KEYS, n=1, cutoff=0.8):
                yield f"passes `{key}` on to the host; did you mean `{meant[0]}`?"
