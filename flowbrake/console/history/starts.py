"""A workflow's runs on one record: its own executions, and those of others that handed off to it."""

from typing import Final

from flowbrake.console.history.describing import describe_start
from flowbrake.console.history.failures import with_failures
from flowbrake.console.history.log import Item, LogFilter
from flowbrake.console.history.traces import Definitions
from flowbrake.console.history.workspace import Workspace
from flowbrake.processors.model.port import Json

MAX_ENTRIES: Final = 200
MAX_HAND_OFFS: Final = 10
PASSED_ON: Final = ("execution", "version", "event", "initiated_by", "status", "reason", "detail", "setting", "until")
CALLING: Final = ("trigger_workflow", "start_workflow")


class Starts:
    def __init__(self, workspace: Workspace, workflow: str, subject: str) -> None:
        self._workspace, self._workflow = workspace, workflow
        self.definitions = Definitions(workspace.traces)
        wanted = LogFilter(workflow=workflow, subject=subject, executions_only=True, shadow=None)
        page = workspace.latest_log(wanted, limit=MAX_ENTRIES)
        self.truncated = bool(page.items and workspace.latest_log(wanted, before=page.next, limit=1).items)
        self.known_after = page.next if self.truncated else 0
        """The cursor from which on no start is left out."""
        self.refused_calls: list[tuple[Item, Json]] = []
        """The steps of other workflows that named this one and failed, each with its entry."""
        calls, self.saw_all_calls = workspace.traces.naming(workflow, subject)
        found = self._gather(page.items) | self._hand_offs(calls)
        self.latest_cursor = max(found, default=0)
        self.all = [found[cursor] for cursor in sorted(found, reverse=True)]

    def _gather(self, items: list[Item]) -> dict[int, Json]:
        """Each execution as it now stands, by the cursor of its earliest entry among these."""
        items = items[::-1]
        cursors: dict[str, int] = {}
        starts: dict[int, Json] = {}
        for item, entry in zip(items, with_failures(self._workspace, [item.event for item in items]), strict=True):
            data = entry["data"]
            if (cursor := cursors.setdefault(data["execution"], item.cursor)) == item.cursor:
                starts[cursor] = self._opening(entry)
            start = starts[cursor]
            start.update({key: data.get(key) for key in PASSED_ON}, time=entry["time"], failures=data["failures"])
            start["steps"] += data.get("steps") or []
        return starts

    def _opening(self, entry: Json) -> Json:
        data = entry["data"]
        return {
            "started": entry["time"],
            "is_whole": entry["id"] == f"{data['execution']}-e1",
            "shadow": data.get("shadow") is True,
            "event_type": data.get("event_type"),
            "trigger": describe_start(entry, self.definitions.of(entry)),
            "handed_off_by": None,
            "steps": [],
        }

    def _hand_offs(self, calls: list[Item]) -> dict[int, Json]:
        entered: dict[str, Item] = {}
        for item in calls:
            data = item.event["data"]
            for step in data["steps"]:
                if self._is_inside(step):
                    entered[data["execution"]] = item
                elif step["do"] in CALLING and f"`{self._workflow}`" in step.get("detail", ""):
                    self.refused_calls.append((item, step))
        self.truncated |= len(entered) > MAX_HAND_OFFS
        return {item.cursor: self._handed_off(item) for item in list(entered.values())[:MAX_HAND_OFFS]}

    def _is_inside(self, step: Json) -> bool:
        return self._workflow in (step.get("target"), step.get("workflow"))

    def _handed_off(self, entered: Item) -> Json:
        entry = entered.event
        wanted = LogFilter(execution=entry["data"]["execution"], executions_only=True, shadow=None)
        callers = self._gather(self._workspace.latest_log(wanted, limit=MAX_ENTRIES).items or [entered])
        (start,) = callers.values()
        steps = [step for step in start["steps"] if self._is_inside(step)]
        versions = [step["target_version"] for step in steps if step.get("target") == self._workflow]
        own = {step["id"] for step in steps if step.get("workflow") == self._workflow}
        return start | {
            "started": entry["time"],
            "trigger": None,
            "handed_off_by": entry["data"]["workflow"],
            "version": versions[-1] if versions else None,
            "steps": steps,
            "failures": [failure for failure in start["failures"] if failure["step"] in own],
        }
