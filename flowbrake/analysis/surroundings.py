"""Finds `record.` and `calendar.` paths that the policy gives no value, and tests that a calendar can't decide.

An event's data may have such keys. So where the policy remembers nothing, or has no calendar, they are only noted.
"""

from collections.abc import Iterator
from typing import Final

from flowbrake.analysis.finding import Finding, listed
from flowbrake.analysis.graph import TriggerGraph
from flowbrake.analysis.partial import may_give
from flowbrake.processors.definitions.conditions import Caseless, Comparison, Condition, SameAs
from flowbrake.processors.definitions.paths import Lookup
from flowbrake.processors.definitions.problems import unknown
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.definitions.remembered import field_read_by
from flowbrake.processors.model.values import clip
from flowbrake.processors.steps.wait import Wait

STATES: Final = ("open", "closed")
UNLESS: Final = "has no value unless the event's own data has that path"


def unknown_paths(graph: TriggerGraph) -> Iterator[Finding]:
    for workflow, saved in _with_answers(graph):
        details = [*_fields(graph, workflow, saved)] if graph.remembered else []
        details += [*_calendars(graph, workflow, saved), *_calendar_tests(graph, workflow)] if graph.calendars else []
        yield from (Finding("path", (workflow.id,), f"{workflow.id}: {it}") for it in dict.fromkeys(details))


def paths_with_no_policy(graph: TriggerGraph) -> Iterator[Finding]:
    for workflow, saved in _with_answers(graph):
        details = [] if graph.remembered else [*_fields(graph, workflow, saved)]
        details += [] if graph.calendars else _calendars(graph, workflow, saved)
        yield from (Finding("path", (workflow.id,), f"{workflow.id}: {it}") for it in dict.fromkeys(details))


def _with_answers(graph: TriggerGraph) -> Iterator[tuple[Workflow, set[str]]]:
    """A saved answer comes before all else, and may be handed on from any workflow."""
    steps = (step for workflow in graph.workflows.values() for step in workflow.steps)
    steps = (step for step in steps if step.cap is None or step.kind.waits)  # a plain action saves nothing
    names = {name for step in steps if isinstance(name := getattr(step.model, "save_as", None), str)}
    saved = {name for name in names if name.partition(".")[0] in ("record", "calendar")}
    return ((workflow, saved) for workflow in graph.workflows.values() if workflow.published)


def _conditions(workflow: Workflow) -> list[Condition]:
    listeners = (*workflow.triggers, *workflow.cancel_on)
    written = [workflow.conditions, *(it.condition for it in listeners), *(it.condition for it in workflow.steps)]
    return [condition for condition in written if condition is not None]


def _lookups(workflow: Workflow, saved: set[str]) -> Iterator[Lookup]:
    found = [lookup for condition in _conditions(workflow) for lookup in condition.lookups()]
    found += [it for step in workflow.steps for part in (step.params, step.subject) if part for it in part.lookups]
    for lookup in found:
        path = f"{lookup.path}."
        if not any(path.startswith(f"{name}.") or name.startswith(path) for name in saved):
            yield lookup


def _fields(graph: TriggerGraph, workflow: Workflow, saved: set[str]) -> Iterator[str]:
    lookups = (it for it in _lookups(workflow, saved) if it.names_a_field and not field_read_by(it, graph.remembered))
    paths = dict.fromkeys(lookup.path for lookup in lookups)
    for step in workflow.steps:
        if isinstance(step.model, Wait) and step.model.until is not None:
            for path in [lookup.path for lookup in step.params.lookups if lookup.path in paths]:
                paths.pop(path, None)
                yield (
                    f"step {step.id} waits until `{clip(path, 80)}`, which {UNLESS}. Even then the wait won't follow "
                    f"the field. {_remedy([path])}"
                )
    if paths:
        each = "each of " if len(paths) > 1 else ""
        yield f"{each}{listed([f'`{clip(path, 80)}`' for path in paths])} {UNLESS}. {_remedy(list(paths))}"


def _remedy(paths: list[str]) -> str:
    names = dict.fromkeys(f"`{clip(path.split('.')[1], 80)}`" for path in paths)
    return f"To read the record, add {listed(list(names))} to `policy.remember`."


def _calendars(graph: TriggerGraph, workflow: Workflow, saved: set[str]) -> Iterator[str]:
    for lookup in _lookups(workflow, saved):
        if lookup.names_a_calendar and (name := lookup.path.removeprefix("calendar.")) not in graph.calendars:
            fault = unknown("calendar", name, graph.calendars)
            stop = "" if fault.endswith("?") else "."
            yield f"`{clip(lookup.path, 80)}` {UNLESS}. In `policy.calendars`: {fault}{stop}"


def _calendar_tests(graph: TriggerGraph, workflow: Workflow) -> Iterator[str]:
    for part in (part for condition in _conditions(workflow) for part in condition.comparisons()):
        if (
            part.lookup.names_a_calendar
            and part.lookup.path.removeprefix("calendar.") in graph.calendars
            and _is_amiss(part)
        ):
            yield f"`{part}` compares a calendar, which is always `open` or `closed`, with something else."


def _is_amiss(part: Comparison) -> bool:
    exact = part.exact if isinstance(part, Caseless) else part
    if exact.name in ("eq", "ne", "in"):
        return any(value not in STATES for value in (exact.operand if exact.name == "in" else [exact.operand]))
    is_asked = part.name == "exists" or isinstance(part, SameAs)
    return not is_asked and not any(may_give(True, part, state) for state in STATES)
