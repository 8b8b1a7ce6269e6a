"""Keeps to a workflow's `mode`: what a start does where the workflow is already running on its record, or has run.

An execution is under way once it has passed every guard, so one that is held meets this again when it is released.
"""

from typing import Final

from flowbrake.processors.executions import execution, lifecycle
from flowbrake.processors.executions.execution import ON_RECORD, Execution
from flowbrake.processors.executions.reasons import Reason
from flowbrake.processors.executions.states import CANCELED, SKIPPED
from flowbrake.processors.guards.kit.guard import EVERY_WAY, Guard, Pipeline
from flowbrake.processors.guards.kit.paper import Foresight, Lap
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables import naming
from flowbrake.processors.tables.table import Table
from flowbrake.processors.workspaces.workspace import Workspace

ALREADY_RUNNING: Final = Reason("already_running", SKIPPED, "The workflow was already running on the record")
ALREADY_RAN: Final = Reason("already_ran", SKIPPED, "The workflow had run on the record before")
RESTARTED: Final = Reason("restarted", CANCELED, "A later start on the record took its place")
HAS_RUN: Final = Table[int]("D", names=naming.by_workflow(naming.ends_in("subject")))
"""When, by workflow and record; kept for ever."""
OLDEST: Final = 64  # of a record's executions. Any later ones are held behind these, and so have not begun.


def _under_way(ws: Workspace, start: Execution) -> list[Execution]:
    if not ws.ledger.unfinished:
        return []
    prefix = execution.record_prefix(ws, start.event.subject) + start.workflow.code
    found = [ON_RECORD.load(ws, key) for key in ON_RECORD.scan(ws, prefix, OLDEST)]
    return [ex for ex in found if ex is not None and ex.begun]


def _key(start: Execution) -> str:
    return HAS_RUN.key(start.workflow.scope, start.event.subject)


class Mode(Guard):
    def check(self, ws: Workspace, start: Execution) -> Verdict | None:
        mode, subject = start.workflow.mode, start.event.subject
        if mode == "once" and (at := HAS_RUN.get(ws, _key(start))) is not None:
            detail = f"it ran on {subject} at {ws.partition.moment_text(at, ws.now)}, and runs once for each record"
            return ALREADY_RAN.verdict(detail, "mode: once")
        if mode != "restart" and (others := _under_way(ws, start)):
            return ALREADY_RUNNING.verdict(f"execution {others[0].id} is still under way on {subject}", f"mode: {mode}")
        return None

    def lets_by(self, ws: Workspace, start: Execution, pipeline: Pipeline) -> bool:
        if not start.workflow.has_a_mode or start.begun or (verdict := self.check(ws, start)) is None:
            return True
        lifecycle.activate(ws, start)
        lifecycle.finish(ws, start, verdict)
        return False

    def on_begin(self, ws: Workspace, start: Execution) -> None:
        if not start.workflow.has_a_mode:
            return
        if start.workflow.mode == "once":
            HAS_RUN.put(ws, _key(start), ws.now)
        elif start.workflow.mode == "restart":
            detail = f"the event {start.event.id} started it anew on {start.event.subject}, as execution {start.id}"
            for earlier in _under_way(ws, start):
                earlier.opened_at = None  # the windows are the new one's now
                lifecycle.finish(ws, earlier, RESTARTED.verdict(detail, "mode: restart"))

    def foresee_lap(self, lap: Lap) -> Foresight | None:
        if lap.workflow.mode == "once" and lap.runs_on_record:
            return Foresight(ALREADY_RAN.name, "surely", f"at {lap.workflow.id}, which runs once for each record")
        may_linger = any(step.kind.waits or step.kind.calls for step in lap.workflow.steps)
        if lap.workflow.mode == "single" and lap.runs_on_record and may_linger:
            return Foresight(ALREADY_RUNNING.name, "fast", f"if {lap.workflow.id} is still under way on the record")
        return None


GUARD: Final = Mode(meets=EVERY_WAY)
