"""Decides at which steps an execution can't follow an edit of its workflow."""

from collections import Counter

from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.model.values import fingerprint


def unsafe_steps(old: Workflow, new: Workflow) -> dict[str, str]:
    """The ids of those steps in `old`, each with the reason."""
    old_kinds, new_kinds = (Counter(step.do for step in it.step_named.values()) for it in (old, new))
    unsafe, displaced = {}, _displaced_branches(old, new)
    for step in old.step_named.values():
        pair = [step] if step.sibling is None else [step, old.steps[step.sibling]]
        gone = [one.id for one in pair if one.id not in new.step_named]
        shifted = [one for one in pair if not one.named and old_kinds[one.do] != new_kinds[one.do]]
        if gone:
            unsafe[step.id] = f"the step `{gone[0]}` is gone"
        elif shifted:
            unsafe[step.id] = f"`{shifted[0].id}` has no id of its own, and {shifted[0].do} steps were added or removed"
        elif step.kind.attempts != new.step_named[step.id].kind.attempts:
            unsafe[step.id] = f"`{step.id}` was a {step.do}, and is now a {new.step_named[step.id].do}"
        elif _branches_moved(old, step, new, new.step_named[step.id], displaced):
            unsafe[step.id] = f"the branches around or before `{step.id}` changed"
    return unsafe


def _branches_moved(old: Workflow, was: Step, new: Workflow, now: Step, displaced: set[str]) -> bool:
    before = [step.id for step in old.steps[: was.index] if step.kind.branches]
    after = [step.id for step in new.steps[: now.index] if step.kind.branches]
    return was.enclosing != now.enclosing or before != after or not displaced.isdisjoint(before)


def _displaced_branches(old: Workflow, new: Workflow) -> set[str]:
    """Default ids follow the written order, so only its content shows that another branch has taken one's place."""
    displaced: set[str] = set()
    for parts in (("if",), ("if", "then", "else")):
        was, now = _unnamed_branches(old, parts), _unnamed_branches(new, parts)
        changed = [id for id in {**was, **now} if was.get(id) != now.get(id)]
        left, came = {was[id] for id in changed if id in was}, {now[id] for id in changed if id in now}
        displaced.update(id for id in changed if was.get(id) in came or now.get(id) in left)
    return displaced


def _unnamed_branches(workflow: Workflow, parts: tuple[str, ...]) -> dict[str, str]:
    unnamed = (step for step in workflow.steps if step.kind.branches and not step.named)
    return {step.id: fingerprint([step.spec.get(part) for part in parts]) for step in unnamed}
