"""What is shown before anything is saved: the differences and the warnings, or else what someone else has changed."""

from contextlib import suppress
from typing import Final, NamedTuple

from flowbrake.analysis import Finding, TriggerGraph, find_notes, find_warnings
from flowbrake.analysis.spelling import changed_meanings
from flowbrake.console.history import Version
from flowbrake.console.history.workspace import puts_in_shadow
from flowbrake.console.pages.analyses import analyse, workspace_file
from flowbrake.console.pages.editing.documents import Clash, diff, merge
from flowbrake.console.pages.editing.edits import content_of
from flowbrake.console.pages.editing.sheets import Overtaken, PolicySheet, Sheet
from flowbrake.processors.executions.states import HELD
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.limits import MAX_WORKFLOWS
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import same

WHAT_STARTS_IT: Final = ("triggers", "conditions")


class Review(NamedTuple):
    changes: list[str]
    warnings: list[Finding]
    notes: list[Finding]
    objections: list[str]
    """What workflows need, and the policy would lack."""
    shadow: bool | None = None
    """Whether the whole workspace would be in shadow, if that changes."""
    held: int = 0
    """The workflow's held executions, if the draft changes what starts it: they have been started already."""


class Conflict(NamedTuple):
    overtaken: Overtaken
    theirs: list[str]
    """What the other changed or, if the earlier version is gone, how theirs differs from the draft."""
    merged: Json | None

    @property
    def by(self) -> Version | None:
        return self.overtaken.by


def review(sheet: Sheet, draft: Json, text: str) -> Review:
    after = sheet.once_published(draft)
    after["workflows"] = after["workflows"][-MAX_WORKFLOWS:]  # the engine will say that there is no room
    graph = TriggerGraph(after, is_stored=True)
    warnings, notes = find_warnings(graph), find_notes(graph)
    if isinstance(sheet, PolicySheet):
        layer = LANGUAGE.read_policy(after["policy"])
        objections = [f"`{id}`: {it.message}" for id, each in graph.workflows.items() for it in each.objections(layer)]
        was, will_be = sheet.workspace.is_in_shadow(), puts_in_shadow(after["policy"])
        return Review(diff(sheet.policy, draft), warnings, notes, objections, None if was == will_be else will_be)
    id = str(draft["id"])
    before = content_of(sheet.workflows[id].definition) if id in sheet.workflows else {}
    known = set(analyse(workspace_file(sheet.workspace, sheet.workflows)).warnings)
    return Review(
        diff(before, content_of(draft)),
        [warning for warning in warnings if id in warning.workflows or warning not in known],
        [note for note in notes if id in note.workflows] + changed_meanings(text, is_one_workflow=True),
        [],
        held=0 if all(same(before.get(key), draft.get(key)) for key in WHAT_STARTS_IT) else _held(sheet, id),
    )


def _held(sheet: Sheet, workflow: str) -> int:
    standing = sheet.workspace.standing()
    return sum(each.executions for each in standing if (each.workflow, each.status) == (workflow, HELD))


def conflict(overtaken: Overtaken, draft: Json) -> Conflict:
    was, now, _ = overtaken
    if now is None:
        return Conflict(overtaken, [], None)
    if was is None:
        return Conflict(overtaken, diff(draft, content_of(now)), None)
    merged = None
    with suppress(Clash):
        merged = merge(content_of(was), draft, content_of(now))
    return Conflict(overtaken, diff(was, now), merged)
