"""What a workflow was at each time, as far as the history tells."""

from typing import Final, NamedTuple

from flowbrake.console.history.log import LogFilter
from flowbrake.console.history.workspace import WorkflowState, Workspace
from flowbrake.processors.model.clock import parse_time
from flowbrake.processors.model.port import Json

MAX_CHANGES: Final = 50
DELETED: Final = "deleted"
ABSENT: Final = "absent"


class Phase(NamedTuple):
    state: str
    """The definition's `status`, `DELETED` or `ABSENT`."""
    since: int
    cursor: int
    """Of the entry with which it began, or 0 where the log doesn't have that."""
    version: int
    triggers: list[Json]

    @property
    def listens(self) -> bool:
        return self.state in ("published", "shadow")

    def triggers_on(self, event_type: str) -> list[Json]:
        return [trigger for trigger in self.triggers if trigger.get("event") == event_type]


def _of_version(definition: Json, since: int, cursor: int, version: int) -> Phase:
    return Phase(definition.get("status") or "published", since, cursor, version, definition.get("triggers") or [])


class Lifetime:
    def __init__(self, workspace: Workspace, workflow: str, state: WorkflowState | None) -> None:
        self.phases: list[Phase] = []
        """The latest first. Of the time before the last, nothing is known."""
        wanted = LogFilter(workflow=workflow, type=("workflow.published", "workflow.deleted"))
        for item in workspace.latest_log(wanted, limit=MAX_CHANGES).items:
            entry = item.event
            data, time = entry["data"], parse_time(entry["time"])
            if entry["type"] == "workflow.deleted":
                self.phases.append(Phase(DELETED, time, item.cursor, data["version"], []))
            else:
                self.phases.append(_of_version(data["definition"], time, item.cursor, data["version"]))
        if self.phases:
            self._look_further_back(workspace, workflow, self.phases[-1])
        latest = self.phases[0] if self.phases else None
        if state and not (latest and (latest.version, latest.since) == (state.version, state.time)):
            self.phases.insert(0, _of_version(state.definition, state.time, 0, state.version))

    def _look_further_back(self, workspace: Workspace, workflow: str, oldest: Phase) -> None:
        number = oldest.version if oldest.state == DELETED else oldest.version - 1
        if not number:
            if len(self.phases) < MAX_CHANGES:
                self.phases.append(Phase(ABSENT, 0, 0, 0, []))
        elif found := workspace.traces.version_at(workflow, number, oldest.since):
            self.phases.append(_of_version(found[1], found[0], 0, number))

    def at(self, cursor: int, time: int) -> Phase | None:
        """When the entry with this cursor and time was written."""
        return next((it for it in self.phases if (it.cursor < cursor if it.cursor else it.since <= time)), None)

    def last_turn(self) -> tuple[Phase, Phase | None]:
        """Since when it has listened as it does now, and what it was until then, if that is known."""
        since = self.phases[0]
        for phase in self.phases[1:]:
            if (phase.listens, phase.triggers) != (since.listens, since.triggers) or phase.state in (DELETED, ABSENT):
                return since, phase
            since = phase
        return since, None
