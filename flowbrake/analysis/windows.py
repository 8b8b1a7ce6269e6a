"""Notes where `cooldown`, `dedup` or `burst` would drop work that is no repeat.

Workflows that lose the same thing to the same window share one note, so that a large workspace has few.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Final

from flowbrake.analysis.finding import Finding, NoteKind, listed
from flowbrake.analysis.graph import TriggerGraph
from flowbrake.analysis.partial import path_of
from flowbrake.processors.definitions.conditions import AllOf
from flowbrake.processors.definitions.program import Trigger, Workflow
from flowbrake.processors.definitions.settings import PRESET
from flowbrake.processors.definitions.templates import compile_template
from flowbrake.processors.guards import burst, cooldown, debounce, dedup, in_window
from flowbrake.processors.model.clock import format_duration

# For a type of event: the key that tells two of them apart, and what is lost unless the trigger fixes it.
DISTINCT: Final = {
    "message.received": ("text", "a customer's second message"),
    "field.changed": ("field", "the other fields of one save"),
    "tag.added": ("tag", "the other tags of one save"),
    "tag.removed": ("tag", "the other tags of one save"),
}


def dropped_work(graph: TriggerGraph) -> Iterator[Finding]:
    return _folded(graph, "window", _losses)


def unreplaced_timers(graph: TriggerGraph) -> Iterator[Finding]:
    return _folded(graph, "timer", _lost_timers)


def _folded(graph: TriggerGraph, kind: NoteKind, find: Callable[[Workflow], Iterable[str]]) -> Iterator[Finding]:
    sharing = defaultdict(list)
    for workflow in graph.workflows.values():
        if workflow.published and in_window.SETTING.of(workflow.settings) == "drop":
            for sentence in find(workflow):
                sharing[sentence].append(workflow.id)
    for sentence, names in sharing.items():
        yield Finding(kind, tuple(names), f"{listed(names)}: {sentence}")


def _losses(workflow: Workflow) -> Iterator[str]:
    """At most one. A `debounce`, a `throttle`, `mode: once`, or a window in its own `guards`, drops on purpose."""
    if debounce.SETTING.of(workflow.settings) or workflow.mode == "once":
        return
    for trigger in workflow.triggers:
        windows = {name: words for name, words in _windows(workflow, trigger).items() if name not in workflow.guards}
        if windows and not trigger.throttle and (loss := _loss(workflow, trigger, "dedup" in windows)):
            off = ", ".join(f"{name}: off" for name in windows)
            remedy = _remedy(workflow, f"`guards: {{{off}}}`")
            yield f"{listed(list(windows.values()))} can drop {loss}. To keep such work, set {remedy}."
            return


def _loss(workflow: Workflow, trigger: Trigger, has_dedup: bool) -> str | None:
    conditions = AllOf([it for it in (trigger.condition, workflow.conditions) if it])
    fixed = {path_of(part) for part in conditions.required() if part.name == "eq"}
    if trigger.event in DISTINCT and DISTINCT[trigger.event][0] not in fixed:
        return DISTINCT[trigger.event][1]
    if not has_dedup:  # the other windows leave room for a correction, and for another trigger
        return None
    if trigger.event == "field.changed" and "new" not in fixed and _uses_the_new_value(workflow):
        return "a quick correction of the field, which leaves the steps with the earlier value"
    return "one trigger's event just after another's" if len(workflow.triggers) + len(workflow.watches) > 1 else None


def _uses_the_new_value(workflow: Workflow) -> bool:
    templates = (compile_template(step.spec) for step in workflow.steps if step.cap)
    return any(lookup.path in ("new", "event.data.new") for template in templates for lookup in template.lookups)


def _lost_timers(workflow: Workflow) -> Iterator[str]:
    has_timer = workflow.cancel_on and any(step.kind.waits for step in workflow.steps)
    if not has_timer or workflow.mode == "once" or in_window.GIVE_BACK.of(workflow.settings):
        return
    windows: dict[str, str] = {}
    for trigger in workflow.triggers:
        if not trigger.event.endswith(".created"):  # which happens to a record once
            windows |= _windows(workflow, trigger)
    if windows:
        yield (
            f"once `cancel_on` has ended a wait, {listed(list(windows.values()))} can drop the start that would "
            f"replace it, and no timer is left. To replace it, set {_remedy(workflow, '`guards: {give_back: on}`')}."
        )


def _windows(workflow: Workflow, trigger: Trigger) -> dict[str, str]:
    """Those in force for this trigger's starts, by name, each in words."""
    windows = {}
    if cooldown.applies_to(trigger.event) and (length := cooldown.SETTING.of(workflow.settings)):
        windows["cooldown"] = f"`cooldown` ({format_duration(length)} in a conversation)"
    if length := dedup.SETTING.of(workflow.settings):
        windows["dedup"] = f"`dedup` ({format_duration(length)})"
    if limit := burst.SETTING.of(workflow.settings):
        windows["burst"] = f"`burst` ({limit.limit:,} in {format_duration(limit.window)})"
    return windows


def _remedy(workflow: Workflow, own: str) -> str:
    return f"`preset: adaptive` in the policy, or {own}" if PRESET.of(workflow.settings) == "classic" else own
