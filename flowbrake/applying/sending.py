"""Carries a plan out in rounds, each of which is sent at once and answered before the next."""

import time
from collections.abc import Iterator
from typing import Final

from flowbrake.applying.changes import OVERTAKEN, Change
from flowbrake.applying.planning import PAUSES, WorkspacePlan
from flowbrake.applying.remote import Answer, Remote, Sender

APPLIER: Final = Sender("system:apply", "apply-")
ROUNDS: Final = ("policy", "room", "add", "edit", "delete")
"""No workflow runs without its policy, and none is called before it is added or after it is deleted."""


def carry_out(
    plans: list[WorkspacePlan], remote: Remote, sender: Sender, *, force: bool, retime: bool = False
) -> Iterator[tuple[Change, Answer]]:
    """After a rejection, that workspace's later rounds are left out, since they may rely on it."""
    stopped: set[str] = set()
    for round in ROUNDS:
        changes = [
            change
            for plan in plans
            for change in plan.changes
            if plan.name not in stopped and round == _round_of(change, plan)
        ]
        orders = [change.order(force=force, retime=retime) for change in changes]
        answers = dict(zip(changes, remote.ask(orders, sender), strict=True))
        _accept_what_is_made(answers, remote)
        stopped.update(change.workspace for change, answer in answers.items() if answer.reason)
        yield from answers.items()


def _round_of(change: Change, plan: WorkspacePlan) -> str:
    return "room" if change.kind == "delete" and plan.needs_room else change.kind


def _accept_what_is_made(answers: dict[Change, Answer], remote: Remote) -> None:
    """An apply that was cut off may have had the same change on its way. That is no conflict."""
    for pause in PAUSES:
        overtaken = [change for change, answer in answers.items() if answer.reason in OVERTAKEN]
        if not overtaken:
            return
        time.sleep(pause)
        live = remote.read({change.workspace for change in overtaken})
        for change in overtaken:
            if change.is_made_in(live[change.workspace]):
                answers[change] = Answer(None, "it was made meanwhile", 0)
