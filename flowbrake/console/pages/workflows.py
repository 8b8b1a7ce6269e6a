"""The workflows: their steps, versions and warnings, and what triggers what."""

from collections import Counter, defaultdict
from typing import Final

from fastapi import APIRouter, Response

from flowbrake.analysis import Edge
from flowbrake.console.errors import Refused
from flowbrake.console.history import LogFilter
from flowbrake.console.pages.activity import PERIODS, Activity, PeriodName
from flowbrake.console.pages.alarms import Alarms
from flowbrake.console.pages.analyses import Analysis, analyse, analyse_if_quick, workspace_file
from flowbrake.console.pages.editing.documents import diff, to_yaml
from flowbrake.console.pages.editing.edits import edit_named, edits_of
from flowbrake.console.pages.graph import draw
from flowbrake.console.pages.rendering import Visit, VisitDep
from flowbrake.console.pages.situation import Situation
from flowbrake.console.pages.timing import next_starts
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.limits import DAY, HOUR
from flowbrake.processors.model.port import Json

MAX_EDGES_DRAWN: Final = 150

router = APIRouter()


def _analysis(visit: Visit, situation: Situation, waits: bool) -> Analysis | None:
    file = workspace_file(visit.workspace, situation.workflows)
    return analyse(file) if waits else analyse_if_quick(file)


def _graph(edges: list[Edge]) -> Json:
    return {"drawing": draw(edges[:MAX_EDGES_DRAWN]), "partial": len(edges) > MAX_EDGES_DRAWN}


@router.get("/workflows")
def workflows(visit: VisitDep, checked: bool = False) -> Response:
    situation = Situation(visit.workspace, visit.now)
    analysis = _analysis(visit, situation, checked)
    warnings, edges = analysis or ([], [])
    return visit.render(
        "workflows.html",
        situation=situation,
        runs=Counter(visit.workspace.rollups.ran(HOUR, visit.now - DAY + 1)),
        failing={notice.workflow for notice in Alarms(situation).faults},
        is_checked=analysis is not None,
        warnings=warnings,
        warned=Counter(workflow for warning in warnings for workflow in warning.workflows),
        **_graph(edges),
    )


@router.get("/workflow")
def workflow(visit: VisitDep, id: str, period: PeriodName = "24h", checked: bool = False) -> Response:
    situation = Situation(visit.workspace, visit.now)
    if id not in situation.workflows:
        return _deleted(visit, id)
    state = situation.workflows[id]
    analysis = _analysis(visit, situation, checked)
    warnings, edges = analysis or ([], [])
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
        objections=state.objections(visit.workspace.policy_in_force()),
        has_waits=any(step.do == "wait" for step in steps),
        caps=situation.cap_use(id, tuple(step.cap for step in steps if step.cap)),
        versions=visit.workspace.versions(id),
        activity=Activity(visit.workspace.rollups, PERIODS[period], visit.now, id, shadow=state.status == "shadow"),
        period=period,
        filed=visit.workspace.filed(id),
        edit=edit_named(id, situation.workflows),
        edits=edits_of(id, situation.workflows),
        is_checked=analysis is not None,
        warnings=[warning for warning in warnings if id in warning.workflows],
        **_graph([edge for edge in edges if id in (edge.source, edge.target)]),
    )


def _deleted(visit: Visit, id: str) -> Response:
    versions = visit.workspace.versions(id)
    deletions = visit.workspace.latest_log(LogFilter(workflow=id, type="workflow.deleted"), limit=1).items
    if not id or not (versions or id in visit.workspace.seen("workflow")):
        raise Refused(404, "This workspace has no such workflow.")
    return visit.render("editing/deleted.html", id=id, versions=versions, deletion=deletions and deletions[0].event)


@router.get("/version")
def version(visit: VisitDep, workflow: str, number: int) -> Response:
    versions = visit.workspace.versions(workflow)
    index = next((n for n, each in enumerate(versions) if each.version == number), None)
    if index is None:
        raise Refused(404, "That version is not kept.")
    shown, earlier = versions[index], next(iter(versions[index + 1 :]), None)
    return visit.render(
        "version.html",
        workflow=workflow,
        current=visit.workspace.workflow(workflow),
        shown=shown,
        earlier=earlier,
        text=to_yaml(shown.definition),
        changes=diff(earlier.definition, shown.definition) if earlier else [],
    )
