"""A plan as text."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Final

from flowbrake.analysis.finding import listed
from flowbrake.applying.changes import Change
from flowbrake.applying.differences import differences
from flowbrake.applying.planning import WorkspacePlan

SIGNS: Final = {"policy": "~", "add": "+", "edit": "~", "delete": "-"}


def count(number: int, noun: str) -> str:
    return f"{format(number, ',') if number else 'no'} {noun}{'' if number == 1 else 's'}"


def describe(plan: WorkspacePlan) -> Iterator[str]:
    if plan.changes or plan.warnings or plan.unlisted:
        yield f"workspace {plan.name}"
    for change in plan.changes:
        version = f" (version {change.version})" if change.version else ""
        cancels = f": cancels {count(change.cancels, 'running execution')}" if change.cancels else ""
        yield f"  {SIGNS[change.kind]} {change.target}{version}{cancels}"
        if change.kind in ("policy", "edit"):
            yield from (f"      {line}" for line in differences(change.before, change.after))
    if plan.unlisted:
        yield f"  in no file, and kept without --prune: {listed(plan.unlisted)}"
    yield from (f"  warning: {warning}" for warning in plan.warnings)


def tally(changes: Iterable[Change], words: tuple[str, str, str]) -> str:
    """`words` go after the numbers of additions, edits and deletions."""
    made = list(changes)
    kinds = Counter(change.kind for change in made)
    numbers = (kinds["add"], kinds["edit"] + kinds["policy"], kinds["delete"])
    parts = ", ".join(f"{number:,} {word}" for number, word in zip(numbers, words, strict=True))
    return f"{parts}, in {count(len({change.workspace for change in made}), 'workspace')}"
