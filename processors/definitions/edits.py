"""Decides at which steps an execution can't follow an edit of its workflow."""

from collections import Counter

from processors.definitions.program import Step, Workflow
from processors.values import fingerprint


def unsafe_steps(old: Workflow, new: Workflow) -> dict[str, str]:
    """The ids of those steps in `old`, each with the reason."""
    old_kinds, new_kinds = Counter(step.do for step in old.steps), Counter(step.do for step in new.steps)
    unsafe = {}
    for step in old.steps:
        pair = [step] if step.sibling is None else [step, old.steps[step.sibling]]
        gone = [one.id for one in pair if one.id not in new.step_named]
        shifted = [one for one in pair if not one.named and old_kinds[one.do] != new_kinds[one.do]]
        if gone:
            unsafe[step.id] = f"the step `{gone[0]}` is gone"
        elif shifted:
            unsafe[step.id] = f"`{shifted[0].id}` has no id of its own, and {shifted[0].do} steps were added or removed"
        elif _branches_moved(old, step, new, new.step_named[step.id]):
            unsafe[step.id] = f"the branches around or before `{step.id}` changed"
    return unsafe


def _branches_moved(old: Workflow, was: Step, new: Workflow, now: Step) -> bool:
    before = [step for step in old.steps[: was.index] if step.do == "branch"]
    after = [step for step in new.steps[: now.index] if step.do == "branch"]
    if was.enclosing != now.enclosing or [step.id for step in before] != [step.id for step in after]:
        return True
    # Default ids follow the written order, so only their tests show that such branches changed places.
    old_tests, new_tests = _unnamed_tests(before), _unnamed_tests(after)
    return old_tests != new_tests and sorted(old_tests) == sorted(new_tests)


def _unnamed_tests(branches: list[Step]) -> list[str]:
    return [fingerprint(branch.spec["if"]) for branch in branches if not branch.named]
