"""Try it: the draft and the rest of the workspace in the simulator, and the cascade that came of it."""

from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple

from flowbrake.console.pages.editing.edits import status_of
from flowbrake.console.pages.editing.typed import Typed
from flowbrake.processors.definitions.problems import InvalidDefinition, Problem
from flowbrake.processors.language import compile_workspace
from flowbrake.processors.model.clock import parse_duration, parse_time
from flowbrake.processors.model.port import Json
from flowbrake.simulator.trial import Limit, run_trial

MAX_EVENTS: Final = 20
DAYS: Final = 400
SHAPE: Final = "An event is a mapping with `type`, `subject` and `data`."


@dataclass
class Run:
    """An execution, as its last entry has it."""

    entry: Json
    steps: list[tuple[Json, Json | None]] = field(default_factory=list)
    """Each as it was logged, with what was sent to the host."""
    started: list["Run"] = field(default_factory=list)


class Tried(NamedTuple):
    start: int
    roots: list[Run]
    workflows: list[str]
    """Of each execution."""
    told: list[str]
    refused: list[str]
    left_out: list[str]
    stopped_by: Limit | None


def try_out(workspace: Json, workflow: str | None, events: str, now: int) -> Tried:
    """`workflow` is the draft's id, unless the draft is the policy. Raises `Mistaken`, of the events."""
    timeline = _timeline(Typed(events), workspace["workspace"], workflow)
    runnable, left_out = _runnable(workspace)
    start = now - now % 1000
    outputs, stopped_by = run_trial(runnable, {"start": start // 1000, "until": f"{DAYS}d", "timeline": timeline})
    told = [each["data"]["detail"] for each in outputs if each["type"].startswith("notification.")]
    refused = [each["data"]["detail"] for each in outputs if each["type"] in ("dead_letter", "command.rejected")]
    runs = _runs(outputs)
    roots: list[Run] = []
    for run in runs.values():
        parent = runs.get(run.entry["data"]["parent"])
        (parent.started if parent else roots).append(run)
    workflows = [run.entry["data"]["workflow"] for run in runs.values()]
    return Tried(start, roots, workflows, told, refused, left_out, stopped_by)


def _timeline(typed: Typed, workspace: str, workflow: str | None) -> list[Json]:
    is_list = isinstance(typed.value, list)
    events = typed.value if is_list else [typed.value]
    if len(events) > MAX_EVENTS:
        raise typed.mistaken([Problem((), f"A trial takes {MAX_EVENTS} events at most.")])
    timeline = []
    for n, event in enumerate(events):
        try:
            timeline.append(_timeline_item(event, workspace, workflow))
        except ValueError as error:
            raise typed.mistaken([Problem((n,) if is_list else (), str(error))]) from error
    return timeline


def _timeline_item(event: Any, workspace: str, workflow: str | None) -> Json:
    if not isinstance(event, dict) or not (workflow or "type" in event):
        raise ValueError(SHAPE)
    at, rest = event.get("at", 0), {key: part for key, part in event.items() if key != "at"}
    parse_duration(at)
    if "type" in event:
        return {"at": at, "event": rest | {"workspace": workspace}}
    return {"at": at, "command": rest | {"type": "workflow.start", "workflow": workflow, "workspace": workspace}}


def _runnable(workspace: Json) -> tuple[Json, list[str]]:
    """As if it were live. Schedules are left out, since they would fire all through the trial's months."""
    policy = {key: part for key, part in workspace["policy"].items() if key != "shadow"}
    live = [_unscheduled(each) for each in workspace["workflows"] if status_of(each) == "published"]
    unfit: set[str | int] = set()
    try:
        compile_workspace({**workspace, "policy": policy, "workflows": live})
    except InvalidDefinition as error:
        unfit = {problem.path[1] for problem in error.problems if problem.path[1:]}
    fit = [each for n, each in enumerate(live) if n not in unfit]
    left_out = [str(each["id"]) for n, each in enumerate(live) if n in unfit]
    return {**workspace, "policy": policy, "workflows": fit}, left_out


def _unscheduled(definition: Json) -> Json:
    return definition | {"triggers": [each for each in definition.get("triggers") or () if "schedule" not in each]}


def _runs(outputs: list[Json]) -> dict[str, Run]:
    runs: dict[str, Run] = {}
    sent: dict[tuple[str, str, str], list[Json]] = {}
    for output in outputs:
        data = output["data"]
        if output["type"].startswith("step."):
            sent.setdefault((data["execution"], data["workflow"], data["step"]), []).append(output)
        elif output["type"].startswith("execution."):
            run = runs.setdefault(data["execution"], Run(output))
            run.entry = output | {"at": parse_time(output["time"])}
            for step in data["steps"]:
                waiting = sent.get((data["execution"], step.get("workflow") or data["workflow"], step["id"]))
                run.steps.append((step, waiting.pop(0) if waiting else None))
    return runs
