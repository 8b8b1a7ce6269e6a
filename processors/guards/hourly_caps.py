"""How many action steps of each kind a workflow may emit in an hour, and what happens past that.

With `over_cap: pause` the workflow is paused at once. With `pace` its steps wait in line, and only a flood pauses it.
"""

from collections.abc import Sequence
from typing import Any, Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting
from flowbrake.processors.executions import outputs
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.notices import Notice
from flowbrake.processors.executions.reasons import hold_named, workflow_queue
from flowbrake.processors.guards import paused
from flowbrake.processors.guards.kit import cap_learning
from flowbrake.processors.guards.kit.cap_learning import FLOORS
from flowbrake.processors.guards.kit.guard import Action, Guard, Pipeline
from flowbrake.processors.guards.kit.lines import Line
from flowbrake.processors.guards.kit.paper import Foresight, Leg, if_fast
from flowbrake.processors.guards.kit.windows import RecordMemory
from flowbrake.processors.model.limits import HOUR, MINUTE
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.values import same
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables import counters
from flowbrake.processors.workspaces.workspace import Deployed, Workspace

AUTO: Final = "auto"
# Past a cap that bends, work goes on while it is spread out: this part of the cap in each such window.
BEND_WINDOW: Final = 5 * MINUTE
BEND_PARTS: Final = 3
RELEASED_PERCENT: Final = 80  # of a cap, so that a backlog always leaves room for live work


class Caps:
    def __init__(self, given: Any) -> None:
        on: Json = {kind: cap for kind, cap in (given or {}).items() if cap is not False}
        self.auto = frozenset(kind for kind, cap in on.items() if cap == AUTO)
        self.least: dict[str, int] = {kind: FLOORS[kind] if cap == AUTO else cap for kind, cap in on.items()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Caps) and (self.auto, self.least) == (other.auto, other.least)


_FORM: Final = written.group("CapsModel", **dict.fromkeys(FLOORS, written.or_switch(written.COUNT, AUTO)))
SETTING: Final = Setting(
    "hourly_caps", written.or_switch(_FORM), FLOORS, Caps, adaptive=dict.fromkeys(FLOORS, AUTO), separate=True
)
OVER_CAP: Final = Setting("over_cap", written.one_of("pause", "pace"), "pause", str, adaptive="pace")
REASON: Final = paused.Pause("rate_cap", "An hourly cap was reached", "reached an hourly cap")
NOTICE: Final = Notice(
    "rate_cap", "warning", "An hourly cap was reached", "a workflow reached its hourly cap and is paused"
)


def cap_of(ws: Workspace, workflow: Deployed, kind: str) -> int | None:
    caps = SETTING.of(workflow.settings)
    return cap_learning.learned_cap(ws, workflow, kind) if kind in caps.auto else caps.least.get(kind)


def room_at(ws: Workspace, ex: Execution, kind: str, counter: list[int] | None, limit: int) -> int:
    """An `auto` cap bends for steps that reach no person outside, and for answers to a customer's own messages."""
    due = counters.room_at(counter, ws.now, HOUR, limit)
    if due == ws.now or kind not in SETTING.of(ex.workflow.settings).auto or ex.was_released:
        return due
    if kind in ("email", "message") and not ex.event.is_customers_message():
        return due
    return min(due, counters.room_at(counter, ws.now, BEND_WINDOW, max(1, limit // BEND_PARTS)))


class PacedByCap(Line):
    def room_at(self, ws: Workspace, name: str, ex: Execution) -> int:
        kind, workflow = name.partition(":")[0], ex.workflow
        cap = cap_of(ws, workflow, kind)
        meets_pause = workflow.paused is not None and not hold_named(workflow.paused).excuses(ex)
        if not cap or OVER_CAP.of(workflow.settings) != "pace" or meets_pause:
            return ws.now
        counter = workflow.counts.edit(ws).get(kind)
        return room_at(ws, ex, kind, counter, max(1, cap * RELEASED_PERCENT // 100) if ex.was_released else cap)

    def queues(self, ws: Workspace, ex: Execution) -> list[str]:
        """`workflow.resume` covers it."""
        return [workflow_queue(ws, ex.workflow.code), *super().queues(ws, ex)[1:]]


PACED: Final = PacedByCap("cap_paced", "It waits for room under an hourly cap", "workflow.resume")
PACED.also_excuses = REASON.name


def raise_caps(workflow: Deployed, given: Json | bool | None) -> None:
    """As `workflow.resume` gives them."""
    if isinstance(given, bool):
        workflow.raised_caps = {} if given else dict.fromkeys(sorted(FLOORS), False)
    elif given:
        workflow.raised_caps = dict(sorted({**workflow.raised_caps, **given}.items()))


def caps_that_stay(old: Deployed, new: Deployed) -> Json:
    """A cap that was set on resuming stays, until an edit gives that kind another."""
    before, after = old.guards.get(SETTING.name, {}), new.guards.get(SETTING.name, {})
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return old.raised_caps if before == after else {}
    return {kind: cap for kind, cap in old.raised_caps.items() if same(before.get(kind), after.get(kind))}


def clear_counts(ws: Workspace, workflow: Deployed) -> None:
    if row := workflow.counts.edit(ws):
        for kind in FLOORS:
            row.pop(kind, None)
        workflow.counts.save(ws)


def _pause(ws: Workspace, workflow: Deployed, kind: str, cap: int, how: str) -> Verdict:
    detail = f"`{workflow.id}` reached its cap of {cap:,} {kind} steps an hour{how}, and is paused until it is resumed"
    paused.pause(ws, workflow, REASON, detail, None)
    about = {"workflow": workflow.id, "kind": kind, "cap": cap}
    remedy = outputs.command("workflow.resume", workflow=workflow.id)
    NOTICE.send(ws, f"{detail}. Its work is held, not lost.", about, remedy)
    cap_learning.distrust_today(ws, workflow)
    return REASON.verdict(detail, f"hourly_caps: {{{kind}: {cap}}}")


def _pace(ws: Workspace, ex: Execution, kind: str, cap: int) -> Verdict | None:
    workflow, name = ex.workflow, _line(ex.workflow, kind, ex.was_released)
    if not PACED.must_wait(ws, name, ex):
        return None
    if not ex.was_released and PACED.is_flooded(ws, name, ex, cap):
        ex.pair = ""
        verdict = _pause(ws, workflow, kind, cap, " with as many again waiting")
        PACED.hurry(ws, name)  # those in line are now held as the rest are
        return verdict
    detail = f"`{workflow.id}` may emit {cap:,} {kind} steps an hour; this goes on by itself, in its turn"
    return PACED.verdict(detail, f"hourly_caps: {{{kind}: {cap}}}")


def _line(workflow: Deployed, kind: str, of_released: bool) -> str:
    return f"{kind}:{workflow.code}{'r' if of_released else ''}"


class HourlyCaps(Guard):
    def open_window(self, ws: Workspace, start: Execution, record: RecordMemory) -> None:
        if OVER_CAP.of(start.workflow.settings) == "pace":
            start.arrived_at = start.arrived_at or start.at

    def check_action(self, ws: Workspace, ex: Execution, action: Action) -> Verdict | None:
        """Counts the step that it lets by, so it comes last."""
        workflow, kind = ex.workflow, action.step.cap or ""
        cap = cap_of(ws, workflow, kind)
        if cap is None:
            return None
        counter = workflow.counts.edit(ws).get(kind)
        if not (REASON.excuses(ex) or PACED.excuses(ex)):
            is_full = counters.is_full(counter, ws.now, HOUR, cap)
            if cap and OVER_CAP.of(workflow.settings) == "pace":
                may_wait = is_full or ws.ledger.held > 0 or ex.was_released  # with nothing held, no line has anyone
                if may_wait and (verdict := _pace(ws, ex, kind, cap)) is not None:
                    return verdict
            elif is_full:
                return _pause(ws, workflow, kind, cap, "")
        counters.add_to(workflow.counts.edit(ws), kind, ws.now, HOUR)
        workflow.counts.keep(ws, ws.now + HOUR)
        if kind in SETTING.of(workflow.settings).auto and action.is_typical and not ex.was_released:
            cap_learning.count(ws, workflow, kind)
        return None

    def on_release(self, ws: Workspace, ex: Execution) -> None:
        """An admin has seen this work, so it is no flood."""
        if OVER_CAP.of(ex.workflow.settings) == "pace":
            ex.was_released = True

    def on_timer(self, ws: Workspace, about: Any, pipeline: Pipeline) -> None:
        PACED.serve(ws, about, pipeline)

    def foresee_loop(self, legs: Sequence[Leg]) -> Foresight | None:
        caps = [
            (cap, OVER_CAP.of(leg.running.settings))
            for leg in legs
            for step in leg.steps
            if (cap := SETTING.of(leg.running.settings).least.get(step.cap or "")) is not None
        ]
        if pausing := [cap for cap, over_cap in caps if over_cap == "pause" or not cap]:
            return if_fast(REASON.name, HOUR, max(1, min(pausing)))
        return Foresight(REASON.name, "fast", "if it grows into a flood, as a cap only slows it") if caps else None


GUARD: Final = HourlyCaps(
    SETTING, OVER_CAP, timer=PACED.timer, misplaced={"rate_cap": "unknown key `rate_cap`; did you mean `hourly_caps`?"}
)
