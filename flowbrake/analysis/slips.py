"""Finds keys that are valid, but mean something other than what they look like."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Final

from flowbrake.analysis.finding import Finding, listed
from flowbrake.analysis.graph import TriggerGraph
from flowbrake.processors.definitions.conditions import Comparison
from flowbrake.processors.definitions.placeholders import PLACEHOLDER, list_filters, read_placeholder
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.definitions.templates import show, texts_in
from flowbrake.processors.model.values import clip
from flowbrake.processors.steps.kit import asking

URI_PATH: Final = re.compile(r"(?:[A-Za-z0-9._~!$&'()*+,;=:@/?-]|%[0-9A-Fa-f]{2})*")
# What marks an expression of another template language. A key may well have spaces, hyphens and slashes.
NO_PATH: Final = re.compile(r"""[()\[\]'"+*=<>!?,%~&]|^[#/^.]|\.\.|\.$| [-/.]|[-/.] | (?:or|and|if|else) |^not """)
NEEDS_TRY: Final = ("retry", "retries", "save_as")
MAX_UNREAD: Final = 5  # for each step


def slips(graph: TriggerGraph) -> Iterator[Finding]:
    for workflow, first, _ in graph.nodes:
        if first == 0:
            for detail in _slips_in(workflow):
                yield Finding("slip", (workflow.id,), f"{workflow.id}: {detail}")


def _slips_in(workflow: Workflow) -> Iterator[str]:
    for listener in (*workflow.triggers, *workflow.cancel_on):
        if "*" in listener.event:
            yield f"`{listener.event}` is no pattern. Event types match exactly, so list each one."
    if any(part.lookup.path == "ignore_case" and part.operand is True for part in _comparisons(workflow)):
        yield "`ignore_case` is read as a path there. Put it beside the operator: `{contains: …, ignore_case: true}`."
    for step in workflow.steps:
        yield from (f"step {step.id} {detail}" for detail in list(dict.fromkeys(_unread(step)))[:MAX_UNREAD])
        if step.cap is not None:
            yield from (f"step {step.id} {detail}" for detail in _slips_in_action(step))


def _unread(step: Step) -> Iterator[str]:
    inner_steps = ("then", "else", "action") if step.kind.branches or step.kind.attempts else ()
    others = ("id", step.kind.condition, *inner_steps)
    for _, text in texts_in({key: value for key, value in step.spec.items() if key not in others}, ()):
        pieces = PLACEHOLDER.split(text)
        for n, piece in enumerate(pieces):
            if n % 2 and (doubt := _doubt(piece)):
                yield f"can't read the placeholder `{show(piece)}`: {doubt}."
            elif not n % 2 and "{{" in piece:
                opened = clip(" ".join(piece[piece.index("{{") :].split()), 40)
                yield f"can't read a placeholder in `{opened}`, and passes it on as it is. Write `{{{{ path }}}}`."


def _doubt(written: str) -> str | None:
    try:
        path = read_placeholder(written).lookup.path
    except ValueError as error:  # where nothing is filled in, or in a definition that is stored already
        return str(error)
    taken = "it is taken for a path, and is empty unless the data has that very key"
    if "|" in path:
        return f"{taken}. A path comes first, and the filters are {list_filters()}"
    return f"{taken}. Nothing but a filter is evaluated" if NO_PATH.search(path) else None


def _slips_in_action(step: Step) -> Iterator[str]:
    if " " in PLACEHOLDER.sub("", step.model.subject or ""):
        yield "has a title in `subject`, which names the record to act on. Use another key, such as `title`."
    if "if" in step.spec:
        yield "always runs: its `if` is only passed on to the host. Put the step in a `branch`."
    if not step.kind.waits and (keys := [f"`{key}`" for key in NEEDS_TRY if key in step.spec]):
        advice = "Set `retries` and `save_as` on a `try`" + (", beside its `action`" if step.tried_by else " around it")
        yield f"only passes {listed(keys)} on to the host. {advice}."
    if step.kind.sent_as == "ask_question":
        for key in step.model.model_extra:
            if meant := get_close_matches(key, asking.OWN_KEYS, n=1, cutoff=0.8):
                yield f"passes `{key}` on to the host; did you mean `{meant[0]}`?"


def _comparisons(workflow: Workflow) -> Iterator[Comparison]:
    listeners = (*workflow.triggers, *workflow.cancel_on)
    conditions = [workflow.conditions, *(it.condition for it in listeners), *(it.condition for it in workflow.steps)]
    conditions += [watch.condition for watch in workflow.watches]
    return (part for condition in conditions if condition for part in condition.comparisons())


def placeholders_in_conditions(graph: TriggerGraph) -> Iterator[Finding]:
    for workflow in graph.workflows.values():
        for part in _comparisons(workflow):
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
