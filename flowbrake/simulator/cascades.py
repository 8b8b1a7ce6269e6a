"""Cascades as trees, with the alike drawn once.

Executions are alike where they hang from the same branch and have the same workflow, trigger, state and steps.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from flowbrake.simulator.outcome import Execution

MAX_SIBLINGS: Final = 12
# A longer chain shows its first and last links only.
MAX_CHAIN: Final = 8
CHAIN_HEAD: Final = 4
CHAIN_TAIL: Final = 2
MAX_LEVELS: Final = 14


@dataclass(slots=True)
class Branch:
    first: Execution
    count: int = 0
    total: int = 0
    """With all that descends from them."""
    children: dict[tuple[object, ...], "Branch"] = field(default_factory=dict)


class Row(NamedTuple):
    guides: str
    """The lines that lead to this row."""
    content: Branch | str
    below: str = ""
    """The lines that continue under it."""


def group(executions: dict[str, Execution]) -> dict[str, list[Branch]]:
    """The branches that each type of outside input started."""
    roots: dict[tuple[object, ...], Branch] = {}
    placed: dict[str, Branch] = {}
    made: list[tuple[Branch, Branch | None]] = []
    for key, execution in executions.items():  # a parent is logged before its children
        parent = placed.get(execution.parent or "")
        siblings = parent.children if parent else roots
        likeness = (execution.workflow, execution.trigger, execution.state, execution.steps)
        if likeness not in siblings:
            siblings[likeness] = Branch(execution)
            made.append((siblings[likeness], parent))
        placed[key] = siblings[likeness]
        placed[key].count += 1
    for branch, parent in reversed(made):
        branch.total += branch.count
        if parent:
            parent.total += branch.total
    by_trigger: dict[str, list[Branch]] = {}
    for branch in roots.values():
        by_trigger.setdefault(branch.first.trigger, []).append(branch)
    return by_trigger


def draw(branches: list[Branch], indent: str = "", level: int = 0) -> Iterator[Row]:
    if not branches:
        return
    if level >= MAX_LEVELS:
        yield Row(indent + "└─ ", f"… {sum(branch.total for branch in branches):,} more executions, deeper down")
        return
    shown, hidden = branches[:MAX_SIBLINGS], branches[MAX_SIBLINGS:]
    for branch in shown:
        fork, rail = ("└─ ", "   ") if branch is shown[-1] and not hidden else ("├─ ", "│  ")
        chain = _chain(branch)
        if len(chain) > MAX_CHAIN:
            yield from _draw_folded(chain, indent + fork, indent + rail, level)
            continue
        yield Row(indent + fork, branch, indent + rail + ("│  " if branch.children else "   "))
        yield from draw(list(branch.children.values()), indent + rail, level + 1)
    if hidden:
        yield Row(indent + "└─ ", f"… {sum(branch.total for branch in hidden):,} more executions, in other branches")


def _chain(branch: Branch) -> list[Branch]:
    """The branch and its only child, and that one's, and so on."""
    chain = [branch]
    while len(chain[-1].children) == 1:
        chain.extend(chain[-1].children.values())
    return chain


def _draw_folded(chain: list[Branch], guides: str, indent: str, level: int) -> Iterator[Row]:
    for link in chain[:CHAIN_HEAD]:
        yield Row(guides, link, indent + "│  ")
        guides, indent = indent + "└─ ", indent + "   "
    middle = chain[CHAIN_HEAD:-CHAIN_TAIL]
    workflows = ", ".join(dict.fromkeys(link.first.workflow for link in middle))
    yield Row(guides, f"… {len(middle):,} more links in this chain: {workflows}")
    yield from draw([chain[-CHAIN_TAIL]], indent, level + CHAIN_HEAD + 1)
