"""An execution's entries, each step beside what was sent for it and the definition that it ran."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, Final, NamedTuple

from flowbrake.console.history import Workspace
from flowbrake.console.history.describing import describe_condition, describe_start
from flowbrake.console.history.rollups import cap_of
from flowbrake.console.history.traces import Definitions
from flowbrake.processors.model.port import Json
from flowbrake.processors.steps.kinds import KINDS

MAX_STEPS: Final = 500
"""On one page, the latest."""


class Sent(NamedTuple):
    """A step as the host got it or, in shadow, would have."""

    id: str | None
    subject: str
    params: Json


class ToldStep(NamedTuple):
    logged: Json
    workflow: str
    version: int | None
    is_action: bool
    sent: Sent | None
    condition: str | None

    @property
    def is_message(self) -> bool:
        """A person outside will read it."""
        kind = KINDS.get(self.logged["do"])
        return kind is not None and kind.sender is not None


class Chapter(NamedTuple):
    entry: Json
    steps: list[ToldStep]
    left_out: int


class Story:
    def __init__(self, workspace: Workspace, entries: list[Json]) -> None:
        """`entries` are an execution's last, oldest first."""
        self._definitions = Definitions(workspace.traces)
        first, execution = entries[0], entries[0]["data"]["execution"]
        self.is_whole = first["id"] == f"{execution}-e1"
        self._sent: defaultdict[tuple[str, str, str], list[Json]] = defaultdict(list)
        if not first["data"].get("shadow"):
            for step in (item.event for item in reversed(workspace.traces.steps_of(execution, MAX_STEPS))):
                self._sent[step["time"], step["data"]["workflow"], step["data"]["step"]].append(step)
        self._conditions: dict[tuple[str, int], dict[str, Json]] = {}
        self.chapters: list[Chapter] = []
        room = MAX_STEPS
        for entry in reversed(entries):  # from the end, since it is the beginning that may be missing
            steps = list(self._steps(entry, room))[::-1]
            self.chapters.insert(0, Chapter(entry, steps, len(entry["data"]["steps"]) - len(steps)))
            room -= len(steps)

    def trigger(self, first: Json) -> str | None:
        return describe_start(first, self._definitions.of(first))

    def conditions(self, first: Json) -> str | None:
        """Only a start by a trigger meets them."""
        written = (self._definitions.of(first) or {}).get("conditions")
        return describe_condition(written) if written and self.trigger(first) else None

    def _steps(self, entry: Json, room: int) -> Iterator[ToldStep]:
        """The last first."""
        data = entry["data"]
        # A hand-off that began in an earlier entry may have been edited since, so only this entry's count.
        versions = {step["target"]: step["target_version"] for step in data["steps"] if "target" in step}
        versions[data["workflow"]] = data["version"]
        for logged in data["steps"][::-1][:room]:
            workflow = logged.get("workflow") or data["workflow"]
            is_action = cap_of(logged) is not None or logged.get("was_sent") is True
            sent = Sent(None, logged["subject"], logged["params"]) if "params" in logged else None
            if is_action and (found := self._sent[entry["time"], workflow, logged["id"]]):
                step = found.pop()
                sent, versions[workflow] = (
                    Sent(step["id"], step["subject"], step["data"]["params"]),
                    step["data"]["version"],
                )
            version = versions.get(workflow)
            is_branch = logged["do"] == "branch" and version is not None
            condition = self._condition(workflow, version or 0, entry["time"], logged["id"]) if is_branch else None
            yield ToldStep(logged, workflow, version, is_action, sent, condition)

    def _condition(self, workflow: str, version: int, time: str, step: str) -> str | None:
        if (workflow, version) not in self._conditions:
            definition = self._definitions.at(workflow, version, time) or {}
            branches = enumerate(_branches(definition.get("steps")), 1)
            self._conditions[workflow, version] = {str(it.get("id") or f"branch-{n}"): it["if"] for n, it in branches}
        written = self._conditions[workflow, version].get(step)
        return describe_condition(written) if written else None


def _branches(steps: Any) -> Iterator[Json]:
    """In written order, by which those with no id are numbered."""
    for step in steps or ():
        if step["do"] == "branch":
            yield step
        if step["do"] in ("branch", "try"):
            yield from _branches(step.get("then"))
            yield from _branches(step.get("else"))
