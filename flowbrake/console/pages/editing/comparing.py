"""A workflow in shadow beside a live one: what each did with the same events."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from fastapi import APIRouter, Response

from flowbrake.console.history import LogFilter, WorkflowState, Workspace
from flowbrake.console.pages.editing.documents import diff
from flowbrake.console.pages.editing.edits import content_of, edit_named
from flowbrake.console.pages.rendering import VisitDep, link, redirect
from flowbrake.processors.executions.states import WAITING
from flowbrake.processors.model.clock import parse_time
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import fingerprint
from flowbrake.processors.steps.kinds import KINDS

STARTS_READ: Final = 400
ENTRIES_READ: Final = 2000  # a release or a run of wake-ups adds many that begin nothing
STEPS_READ: Final = 50
PAIRS_SHOWN: Final = 30

router = APIRouter()


class Sent(NamedTuple):
    do: str
    subject: str | None
    params: Json | None
    """None where they are no longer kept, or were too large to log."""


@dataclass
class Side:
    """One execution."""

    first: Json
    last: Json
    sent: list[Sent] = field(default_factory=list)

    @property
    def outcome(self) -> tuple[str, str | None]:
        return self.last["data"]["status"], self.last["data"]["reason"]

    @property
    def waits_until(self) -> int | None:
        until = self.last["data"].get("until")
        return parse_time(until) if until and self.last["data"]["status"] == WAITING else None

    def waits_like(self, other: "Side") -> bool:
        """One that was held on the way began its wait later."""
        if self.waits_until is None or other.waits_until is None or self.waits_until == other.waits_until:
            return True
        return self.waits_until - parse_time(self.last["time"]) == other.waits_until - parse_time(other.last["time"])


class Pair(NamedTuple):
    live: Side | None
    shadow: Side | None

    @property
    def entry(self) -> Json:
        return next(side.first for side in self if side)

    @property
    def verdict(self) -> str:
        if self.live is None or self.shadow is None:
            return "only live" if self.live else "only shadow"
        alike = len(self.live.sent) == len(self.shadow.sent) and all(map(_is_alike, self.live.sent, self.shadow.sent))
        stand_alike = self.live.outcome == self.shadow.outcome and self.live.waits_like(self.shadow)
        return "same" if alike and stand_alike else "different"


def _is_alike(live: Sent, shadow: Sent) -> bool:
    if live.params is None or shadow.params is None:
        return live.do == shadow.do
    return fingerprint(list(live)) == fingerprint(list(shadow))


@router.get("/compare")
def compare(visit: VisitDep, workflow: str, live: str = "") -> Response:
    workflows = visit.workspace.workflows()
    if workflow not in workflows or workflows[workflow].published:
        return redirect(link("/workflow", id=workflow))
    state, edit = workflows[workflow], edit_named(workflow, workflows)
    other = workflows.get(edit.of if edit else live)
    since, pairs = _pairs(visit.workspace, state, other)
    return visit.render(
        "editing/compare.html",
        state=state,
        edit=edit,
        other=other,
        candidates=[id for id, each in workflows.items() if each.published],
        changes=diff(content_of(other.definition), content_of(state.definition, other.definition["id"]))
        if other
        else [],
        since=since,
        verdicts=Counter(pair.verdict for pair in pairs),
        pairs=sorted(pairs, key=lambda pair: pair.verdict == "same")[:PAIRS_SHOWN],
        compared=len(pairs),
    )


def _pairs(workspace: Workspace, shadow: WorkflowState, live: WorkflowState | None) -> tuple[int, list[Pair]]:
    """From when both were as they are now, and as far back as the entries of both were read. The latest come first."""
    since, entries = max(shadow.time, live.time if live else 0), []
    for state, is_shadow in ((live, False), (shadow, True)):
        read, since = _latest_entries(workspace, state.id, is_shadow, since) if state else ([], since)
        entries.append(read[::-1])
    ours, theirs = _sides(entries[0], live, since), _sides(entries[1], shadow, since)
    for side in ours.values():
        _fill_in(workspace, side)
    pairs = [Pair(ours.get(key), theirs.get(key)) for key in ours | theirs]
    return since, sorted(pairs, key=lambda pair: parse_time(pair.entry["time"]), reverse=True)


def _latest_entries(workspace: Workspace, workflow: str, is_shadow: bool, since: int) -> tuple[list[Json], int]:
    """The latest first, and the time after which none is left out."""
    wanted = LogFilter(workflow=workflow, executions_only=True, shadow=is_shadow)
    entries: list[Json] = []
    starts = before = 0
    while (page := workspace.latest_log(wanted, before=before, limit=STARTS_READ + 1)).items:
        for entry in (item.event for item in page.items):
            time = parse_time(entry["time"])
            if time <= since or starts == STARTS_READ or len(entries) == ENTRIES_READ:
                return entries, max(since, time)
            entries.append(entry)
            starts += _is_first(entry)
        before = page.next
    return entries, since


def _is_first(entry: Json) -> bool:
    return bool(entry["id"].endswith("-e1"))


def _sides(entries: list[Json], state: WorkflowState | None, since: int) -> dict[tuple[object, ...], Side]:
    sides: dict[str, Side] = {}
    for entry in entries:
        data = entry["data"]
        if _is_first(entry) and state and data["version"] == state.version and parse_time(entry["time"]) > since:
            sides[data["execution"]] = Side(entry, entry)
        if side := sides.get(data["execution"]):
            side.last = entry
            actions = (step for step in data["steps"] if step["status"] == "ok" and KINDS[step["do"]].cap)
            side.sent += [Sent(step["do"], step.get("subject"), step.get("params")) for step in actions]
    seen: Counter[tuple[object, ...]] = Counter()
    keyed: dict[tuple[object, ...], Side] = {}
    for side in sides.values():
        event = (side.first["data"]["event"], side.first["data"]["initiated_by"], side.first["subject"])
        seen[event] += 1  # an event may be delivered twice
        keyed[*event, seen[event]] = side
    return keyed


def _fill_in(workspace: Workspace, side: Side) -> None:
    """A live entry names its steps, and what they said is in the steps themselves."""
    if 0 < len(side.sent) <= STEPS_READ:
        steps = [item.event for item in workspace.traces.steps_of(side.first["data"]["execution"], STEPS_READ)]
        if len(steps) == len(side.sent):
            side.sent = [
                Sent(sent.do, step["subject"], step["data"]["params"])
                for sent, step in zip(side.sent, reversed(steps), strict=True)
            ]
