"""Finds keys that are valid, but mean something other than what they look like."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Final

from flowbrake.analysis.finding import Finding, listed
from flowbrake.analysis.graph import TriggerGraph
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.definitions.templates import PLACEHOLDER
from flowbrake.processors.steps.kit import asking

URI_PATH: Final = re.compile(r"(?:[A-Za-z0-9._~!$&'()*+,;=:@/?-]|%[0-9A-Fa-f]{2})*")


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
    if step.kind.sent_as == "ask_question":
        for key in step.model.model_extra:
            if meant := get_close_matches(key, asking.OWN_KEYS, n=1, cutoff=0.8):
                yield f"passes `{key}` on to the host; did you mean `{meant[0]}`?"


def placeholders_in_conditions(graph: TriggerGraph) -> Iterator[Finding]:
    for workflow in graph.workflows.values():
        listeners = (*workflow.triggers, *workflow.cancel_on)
        conditions = [
            workflow.conditions,
            *(it.condition for it in listeners),
            *(it.condition for it in workflow.steps),
        ]
        for part in (part for condition in conditions if condition for part in condition.comparisons()):
            texts = [part.lookup.path, *(part.operand if isinstance(part.operand, list) else [part.operand])]
            if any(isinstance(text, str) and PLACEHOLDER.search(text) for text in texts):
                detail = f"`{part}` is taken letter for letter: a placeholder is never filled in within a condition."
                yield Finding("placeholder", (workflow.id,), f"{workflow.id}: {detail}")


def unfit_ids(graph: TriggerGraph) -> Iterator[Finding]:
    if names := tuple(name for name in graph.workflows if not all(map(URI_PATH.fullmatch, name.split("#", 1)))):
        detail = (
            f"{listed([f'`{name}`' for name in names])}: such an id makes the `source` of its steps no URI reference, "
            "which a strict CloudEvents reader refuses. Keep to ASCII letters, digits, `-`, `_` and `.`."
        )
        yield Finding("id", names, detail)
