"""What became of a step, as its host reports it: logs each failure once, and tells the admin of those that go on."""

import re
from typing import Final, TypedDict

from flowbrake.processors.executions import outputs
from flowbrake.processors.executions.execution import Index
from flowbrake.processors.executions.notices import Notice
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import FAILED
from flowbrake.processors.model.events import STEP_RESULT, Event
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.lineage import CODE_WIDTH
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import as_text, clip
from flowbrake.processors.tables import keys
from flowbrake.processors.tables.table import ExpiringTable
from flowbrake.processors.workspaces.workspace import Deployed, Workspace

STEP_ID: Final = re.compile(r"([0-9a-f]{36,44})-s([0-9]{1,15})")
MAX_ERROR_LENGTH: Final = 1000
FAILURES_IN_A_ROW: Final = 5
TRY_MEMORY: Final = 400 * DAY
PLAIN_MEMORY: Final = 4 * DAY  # short, since a host need not report its successes; but longer than a weekend

STEP_FAILED: Final = Reason("step_failed", FAILED, "The host reported that a step failed")
NO_RESULT: Final = Reason("no_result", FAILED, "The host gave no result for a step in time")
NOTICE: Final = Notice("steps_failing", "warning", "A workflow's steps keep failing", "a workflow's steps keep failing")


class Streak(TypedDict, total=False):
    failures: int
    seq: str
    """Which step of its execution failed last. That is all that the id of a plain step tells."""


AWAITED: Final = Index("i")  # by the id of an attempt, and serial
LOGGED: Final = ExpiringTable[Json]("y")  # by the id of a step that failed
STREAKS: Final = ExpiringTable[Streak]("1")  # by workflow and, for a `try`, its id


def step_of(event: Event) -> str | None:
    """The id that a well-formed result names."""
    step = event.data.get("step") if event.type == STEP_RESULT else None
    if not isinstance(step, str) or not isinstance(event.data.get("ok"), bool):
        return None
    return step if STEP_ID.fullmatch(step) else None


def workflow_of(ws: Workspace, event: Event) -> Deployed | None:
    """That of the execution whose step a result names."""
    step = step_of(event)
    name = None if step is None else ws.names.get(step[:CODE_WIDTH])
    return None if name is None else ws.workflows[name]


def error_of(result: Event) -> str:
    return clip(as_text(result.data.get("error")), MAX_ERROR_LENGTH) or "the host gave no reason"


def awaited_prefix(ws: Workspace, step: str) -> str:
    return AWAITED.key(ws.scope, keys.part(step))


def take(ws: Workspace, result: Event, step: str) -> None:
    """Before it wakes a `try`, which keeps its own streak."""
    workflow, seq = workflow_of(ws, result), step.rpartition("-s")[2]
    if workflow is None:
        return
    is_awaited = bool(AWAITED.scan(ws, awaited_prefix(ws, step), 1))
    if not result.data["ok"]:
        subject = None if result.subject == step else result.subject
        if log_failure(ws, workflow, step, subject, STEP_FAILED, error_of(result)) and not is_awaited:
            count_failures(ws, workflow, "", 1, error_of(result), seq)
    elif not is_awaited:
        end_streak(ws, workflow, "", seq)


def log_failure(ws: Workspace, workflow: Deployed, step: str, subject: str | None, reason: Reason, error: str) -> bool:
    """False if this step's is in the log already."""
    key = LOGGED.key(ws.scope, step)
    if LOGGED.live(ws, key, ws.now) is not None:
        return False
    LOGGED.keep(ws, key, LOGGED.edit(ws, key), ws.now + DAY)
    about = {"step": step, "execution": step.rpartition("-s")[0], "workflow": workflow.id, "subject": subject}
    outputs.change(ws, "result.failed", {**about, "reason": reason.name, "error": error})
    return True


def count_failures(ws: Workspace, workflow: Deployed, step_id: str, failures: int, error: str, seq: str = "") -> None:
    key = STREAKS.key(workflow.scope, step_id)
    streak = STREAKS.live(ws, key, ws.now) or STREAKS.renewed(STREAKS.edit(ws, key), {"failures": 0})
    streak["failures"], streak["seq"] = streak["failures"] + failures, seq
    if streak["failures"] >= FAILURES_IN_A_ROW and NOTICE.is_news(ws, workflow.id, DAY):
        which = f"The step `{step_id}`" if step_id else "A step"
        detail = (
            f"{which} of `{workflow.id}` has failed {streak['failures']} times with no success reported in between, "
            f"last with: {error}"
        )
        streak["failures"] = 0
        NOTICE.send(ws, detail, {"workflow": workflow.id}, outputs.command("workflow.pause", workflow=workflow.id))
    STREAKS.keep(ws, key, streak, ws.now + (TRY_MEMORY if step_id else PLAIN_MEMORY))


def end_streak(ws: Workspace, workflow: Deployed, step_id: str, seq: str = "") -> None:
    key = STREAKS.key(workflow.scope, step_id)
    if (streak := STREAKS.get(ws, key)) is not None and streak["seq"] == seq:
        STREAKS.delete(ws, key)
