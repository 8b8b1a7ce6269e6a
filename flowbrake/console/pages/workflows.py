"""The workflows: their steps, versions and warnings, and what triggers what."""

import difflib
from collections import Counter, defaultdict
from functools import lru_cache
from io import StringIO
from itertools import islice
from typing import Final, NamedTuple

import orjson
from fastapi import APIRouter, Response
from ruamel.yaml import YAML

from flowbrake.analysis import Edge, Finding, TriggerGraph, find_warnings
from flowbrake.console.errors import Refused
from flowbrake.console.pages.activity import PERIODS, Activity, PeriodName
from flowbrake.console.pages.alarms import Alarms
from flowbrake.console.pages.graph import draw
from flowbrake.console.pages.rendering import Visit, VisitDep
from flowbrake.console.pages.situation import Situation
from flowbrake.console.pages.timing import next_starts
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.limits import DAY, HOUR
from flowbrake.processors.model.port import Json

MAX_EDGES_READ: Final = 20_000
MAX_EDGES_DRAWN: Final = 150

router = APIRouter()


class Analysis(NamedTuple):
    warnings: list[Finding]
    edges: list[Edge]
    """Those in loops first, since a large graph is drawn only in part."""


def _analysis(visit: Visit, situation: Situation) -> Analysis:
    definitions = [state.definition for state in situation.workflows.values()]
    document = {"workspace": visit.workspace.name, "policy": visit.workspace.policy(), "workflows": definitions}
    return _analyse(orjson.dumps(document))


@lru_cache(maxsize=16)
def _analyse(workspace_file: bytes) -> Analysis:
    graph = TriggerGraph(orjson.loads(workspace_file), is_stored=True)
    edges = islice(graph.edges(), MAX_EDGES_READ)
    return Analysis(find_warnings(graph), sorted(edges, key=lambda edge: not edge.in_loop))


def _graph(edges: list[Edge]) -> Json:
    return {"drawing": draw(edges[:MAX_EDGES_DRAWN]), "partial": len(edges) > MAX_EDGES_DRAWN}


@router.get("/workflows")
def workflows(visit: VisitDep) -> Response:
    situation = Situation(visit.workspace, visit.now)
    analysis = _analysis(visit, situation)
    runs = visit.workspace.rollups.runs(HOUR, visit.now - DAY + 1)
    return visit.render(
        "workflows.html",
        situation=situation,
        runs=Counter({workflow: sum(hours.values()) for workflow, hours in runs.items()}),
        failing={notice.workflow for notice in Alarms(situation).faults},
        warnings=analysis.warnings,
        warned=Counter(workflow for warning in analysis.warnings for workflow in warning.workflows),
        **_graph(analysis.edges),
    )


@router.get("/workflow")
def workflow(visit: VisitDep, id: str, period: PeriodName = "24h") -> Response:
    situation = Situation(visit.workspace, visit.now)
    if id not in situation.workflows:
        raise Refused(404, "This workspace has no such workflow. It may have been deleted.")
    state = situation.workflows[id]
    analysis = _analysis(visit, situation)
    compiled = Workflow(LANGUAGE, state.definition, {})
    steps = compiled.steps
    arms: defaultdict[tuple[str, str] | None, list[Step]] = defaultdict(list)
    for step in steps:
        if step.tried_by is not None:
            arms[step.tried_by.id, "action"].append(step)
        else:
            arms[step.enclosing[-1] if step.enclosing else None].append(step)
    return visit.render(
        "workflow.html",
        state=state,
        situation=situation,
        alarms=Alarms(situation, id),
        arms=arms,
        next_starts=next_starts(compiled, visit.now),
        objections=state.objections(visit.workspace.policy()),
        has_waits=any(step.do == "wait" for step in steps),
        caps=situation.cap_use(id, tuple(step.cap for step in steps if step.cap)),
        versions=visit.workspace.versions(id),
        activity=Activity(visit.workspace.rollups, PERIODS[period], visit.now, id),
        period=period,
        warnings=[warning for warning in analysis.warnings if id in warning.workflows],
        **_graph([edge for edge in analysis.edges if id in (edge.source, edge.target)]),
    )


@router.get("/version")
def version(visit: VisitDep, workflow: str, number: int) -> Response:
    versions = visit.workspace.versions(workflow)
    index = next((n for n, each in enumerate(versions) if each.version == number), None)
    if index is None:
        raise Refused(404, "That version is not kept.")
    shown, earlier = versions[index], next(iter(versions[index + 1 :]), None)
    lines = _yaml(shown.definition)
    changes = difflib.unified_diff(_yaml(earlier.definition), lines, lineterm="") if earlier else ()
    return visit.render(
        "version.html", workflow=workflow, shown=shown, earlier=earlier, lines=lines, changes=list(changes)[2:]
    )


def _yaml(definition: Json) -> list[str]:
    text = StringIO()
    YAML().dump(definition, text)
    return text.getvalue().splitlines()
