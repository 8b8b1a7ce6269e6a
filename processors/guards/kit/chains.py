"""What the guards share that bound a chain of workflows: whether the work past their limit is skipped or held."""

from typing import Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.states import SKIPPED
from flowbrake.processors.guards.kit.alarms import Alarm
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspaces.workspace import Workspace

SETTING: Final = Setting("over_chain_limit", written.one_of("skip", "hold"), "skip", str, adaptive="hold")


def stop(
    ws: Workspace, start: Execution, reason: Alarm, detail: str, setting: str, until: int | None = None
) -> Verdict:
    if SETTING.of(start.workflow.settings) == "skip":
        return Verdict(SKIPPED, reason.name, detail, setting, until)
    reason.tell(
        ws, start, f"A start of `{start.workflow.id}` on {start.event.subject} is held: {detail} (`{setting}`)."
    )
    return reason.verdict(detail, setting)
