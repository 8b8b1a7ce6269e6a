"""Compares the files with what is live, and asks the engine what the changes would cancel."""

import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Final

import click
import orjson

from flowbrake.analysis import TriggerGraph, find_warnings
from flowbrake.applying.changes import OVERTAKEN, Change
from flowbrake.applying.faults import Fault, refuse_if_any
from flowbrake.applying.remote import Answer, LiveWorkspace, Remote, Sender
from flowbrake.applying.written import WrittenWorkspace, room_for_workflows
from flowbrake.printable import printable
from flowbrake.processors.definitions.problems import Problem
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.limits import KIB, MAX_INPUT_BYTES
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import same

PLANNER: Final = Sender("system:plan", "plan-")
NOTHING_APPLIED: Final = "Nothing was applied."
ENVELOPE_BYTES: Final = 400  # a command's id and source
PAUSES: Final = (0, 0.2, 1, 3)
"""Seconds before each reading of what is live, which can lag behind the engine's answers."""


@dataclass
class WorkspacePlan:
    name: str
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unlisted: list[str] = field(default_factory=list)
    """Live workflows that are in no file, and stay."""
    needs_room: bool = False
    """Whether the additions fit only after the deletions."""

    @property
    def new_policy(self) -> Json | None:
        return next((change.after for change in self.changes if change.kind == "policy"), None)


def make_plan(
    written: Collection[WrittenWorkspace], remote: Remote, *, prune: bool, warn_of_all: bool
) -> list[WorkspacePlan]:
    """Only workspaces that change are searched for warnings, unless `warn_of_all`."""
    for pause in PAUSES:
        time.sleep(pause)
        live = remote.read([workspace.name for workspace in written])
        faults: list[Fault] = []
        plans = [_compare(each, live[each.name], faults, prune=prune, always_warns=warn_of_all) for each in written]
        refuse_if_any(faults, NOTHING_APPLIED)
        rejections = count_cancels(plans, remote)
        # Somebody else's edit, or that of an apply that was cut off, may have come between.
        if not rejections or any(answer.reason not in OVERTAKEN for answer in rejections.values()):
            break
    refuse_if_rejected(rejections)
    return plans


def count_cancels(plans: list[WorkspacePlan], remote: Remote) -> dict[Change, Answer]:
    """Fills in each change's `cancels`, and gives the rejections. A new workflow or a policy cancels nothing."""
    trials = {
        change: change.dry_run(plan.new_policy)
        for plan in plans
        for change in plan.changes
        if change.kind in ("edit", "delete")
    }
    answers = dict(zip(trials, remote.ask(list(trials.values()), PLANNER), strict=True))
    for change, answer in answers.items():
        change.cancels = answer.cancels
    return {change: answer for change, answer in answers.items() if answer.reason}


def refuse_if_rejected(rejections: dict[Change, Answer]) -> None:
    if rejections:
        lines = [f"{it.workspace}: {it.target} would be rejected: {answer.detail}" for it, answer in rejections.items()]
        raise click.ClickException("\n".join([*map(printable, lines), NOTHING_APPLIED]))


def _compare(
    written: WrittenWorkspace, live: LiveWorkspace, faults: list[Fault], *, prune: bool, always_warns: bool
) -> WorkspacePlan:
    plan = WorkspacePlan(written.name, list(_changes(written, live, prune)))
    plan.unlisted = [] if prune else sorted(live.workflows.keys() - written.workflows.keys())
    if not (plan.changes or always_warns):
        return plan
    policy = written.policy_in_force(live)
    changed = {change.workflow for change in plan.changes}
    for id, objections in written.objections(policy).items():
        if id in changed or None in changed:
            faults += objections
        else:  # its policy lost something after it was published, and an export of it must still apply
            plan.warnings += [fault.detail for fault in objections]

    workflows = written.workflows | {id: Workflow(LANGUAGE, live.workflows[id].definition, {}) for id in plan.unlisted}
    added = [id for id in written.workflows if id not in live.workflows]
    faults += written.excess(live.terms, added, [each for id, each in workflows.items() if id in live.workflows])
    faults += _oversized(written, plan)
    plan.needs_room = len(live.workflows) + len(added) > room_for_workflows(live.terms)
    if not faults:
        plan.warnings += map(str, find_warnings(TriggerGraph({"policy": policy}, compiled=workflows)))
        plan.warnings += _misfits([workflows[id] for id in plan.unlisted], policy)
    return plan


def _changes(written: WrittenWorkspace, live: LiveWorkspace, prune: bool) -> Iterator[Change]:
    if written.policy is not None and not same(written.policy, live.policy):
        yield Change(live.name, None, live.policy, written.policy)
    for id, workflow in written.workflows.items():
        if (current := live.workflows.get(id)) is None:
            yield Change(live.name, id, None, workflow.definition)
        elif not same(current.definition, workflow.definition):
            yield Change(live.name, id, current.definition, workflow.definition, current.number)
    for id in sorted(live.workflows.keys() - written.workflows.keys()) if prune else ():
        yield Change(live.name, id, live.workflows[id].definition, None, live.workflows[id].number)


def _oversized(written: WrittenWorkspace, plan: WorkspacePlan) -> Iterator[Fault]:
    """Such a command would become a dead letter, which nobody answers."""
    for change in plan.changes:
        largest = change.dry_run(plan.new_policy) if change.kind == "edit" else change.order(force=False)
        if len(orjson.dumps(tuple(largest))) + ENVELOPE_BYTES > MAX_INPUT_BYTES:
            message = f"its command passes the limit of {MAX_INPUT_BYTES // KIB} KiB"
            yield from written.faults_of(change.workflow, [Problem((), message)])


def _misfits(unlisted: list[Workflow], policy: Json) -> Iterator[str]:
    layer = LANGUAGE.read_policy(policy)
    for workflow in unlisted:
        for problem in workflow.objections(layer):
            yield printable(f"{workflow.id}, which is in no file, doesn't fit the policy: {problem.message}")
