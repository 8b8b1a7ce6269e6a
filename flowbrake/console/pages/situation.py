"""How a workspace stands now: its caps and their use, and what waits for an admin."""

from collections import Counter, defaultdict
from functools import cached_property
from itertools import islice
from typing import Final, NamedTuple

from flowbrake.console.history import Workspace
from flowbrake.console.history.holds import BY_ITSELF, PING_PONG, BulkStart, remedied_by, whom
from flowbrake.console.history.workspace import Pile, Standing
from flowbrake.console.pages import gates, wording
from flowbrake.console.pages.timing import Hours, describe_calendars
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.definitions.remembered import REMEMBER, REMEMBER_FOR
from flowbrake.processors.definitions.settings import Settings
from flowbrake.processors.executions.holding import MAX_HELD
from flowbrake.processors.executions.states import WAITING
from flowbrake.processors.guards import breaker, hourly_caps, loop
from flowbrake.processors.guards.paused import Pause
from flowbrake.processors.language import LANGUAGE, REASONS
from flowbrake.processors.model.port import Json

MAX_BULK_STARTS_SHOWN: Final = 5
MAX_RECORDS_COUNTED: Final = 20_000
MAX_REPLIES_READ: Final = 1000
CONFIRMED: Final = "It waits for an admin"
"""How an entry of `ping_pong` ends once the guard has made sure."""


class CapUse(NamedTuple):
    workflow: str
    kind: str
    used: int
    cap: int | None
    is_auto: bool
    uncounted: int = 0
    """Those of the last hour that were sent before the workflow was resumed, which clears its counts."""

    @property
    def share(self) -> float:
        if self.cap is None:
            return 0
        return self.used / self.cap if self.cap else 1


class Load(NamedTuple):
    live: int
    limit: int
    paced: int
    paced_limit: int | None
    window: int


class Behind(NamedTuple):
    """The work behind a gate of the whole workspace."""

    is_shut: bool
    pile: Pile
    by_workflow: list[tuple[str, int]]


def behind(workspace: Workspace, gate: gates.Gate) -> Behind:
    reasons, counts = gate.only["reason"], Counter[str]()
    for each in workspace.standing():
        if each.reason in reasons:
            counts[each.workflow] += each.executions
    return Behind(gate.shut_as is not None, _pile(workspace, gate), counts.most_common())


def _pile(workspace: Workspace, gate: gates.Gate) -> Pile:
    """The history keeps count of all that the gate's command could cover. Of a part, the smaller side is read.

    If both are large, as in the middle of a release, the records aren't counted, and no button offers the latest.
    """
    executions = workspace.holds.count(gate.only)
    if not executions:
        return Pile()
    piles = [pile for id, pile in workspace.piles(gate.command).items() if gate.scope.get("workflow", id) == id]
    in_piles = sum(pile.executions for pile in piles)
    if min(executions, in_piles - executions) > MAX_RECORDS_COUNTED:
        return Pile(executions)
    if 2 * executions < in_piles:
        return Pile(executions, workspace.holds.records(gate.only))
    others = [name for name, reason in REASONS.items() if reason.remedy == gate.command]
    rest = {**gate.scope, "reason": [name for name in others if name not in gate.only["reason"]]}
    return Pile(executions, sum(pile.records for pile in piles) - workspace.holds.records_of_their_own(rest))


class Situation:
    def __init__(self, workspace: Workspace, now: int) -> None:
        self.workspace = workspace
        self.now = now
        self._policy = LANGUAGE.read_policy(workspace.policy_in_force())
        in_force = LANGUAGE.settings(self._policy)
        self.remembered, self.remembered_for = REMEMBER.of(in_force), REMEMBER_FOR.of(in_force)
        self.workflows = workspace.workflows()
        self.standing = workspace.standing()
        self.resumable = workspace.piles("workflow.resume")
        self.restartable = workspace.piles("execution.restart")
        self._robots: dict[str, list[tuple[Json, str]]] = {}
        self.by_status: Counter[str] = Counter()
        self.by_workflow: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for each in self.standing:
            self.by_status[each.status] += each.executions
            self.by_workflow[each.workflow][each.status] += each.executions

    def is_paused(self, workflow: str) -> bool:
        return workflow in self.workflows and self.workflows[workflow].pause is not None

    def needs_resume(self, workflow: str) -> bool:
        state = self.workflows.get(workflow)
        return state is not None and (state.pause is not None or workflow in self.held_in_part)

    @cached_property
    def held_in_part(self) -> dict[str, str]:
        """The workflows of which a guard holds some work for `workflow.resume`, each with the reason."""
        reasons = set(remedied_by("workflow.resume")) - BY_ITSELF
        return {each.workflow: each.reason for each in self.standing if each.reason in reasons}

    def why_held(self, workflow: str) -> str:
        """For one that `needs_resume`."""
        if pause := self.workflows[workflow].pause:
            return str(pause["detail"] or wording.REASONS.get(pause["reason"], ""))
        reason = self.held_in_part[workflow]
        if isinstance(REASONS[reason], Pause):
            return "It has been resumed. This was held while it was paused, and has not been let go yet."
        latest = self.workspace.holds.entry({"workflow": workflow, "reason": reason}, latest=True)
        return f"{REASONS[reason].words}: {latest['data']['detail']}." if latest else REASONS[reason].words

    def goes_on_by_itself(self, standing: Standing) -> bool:
        return standing.reason in BY_ITSELF or (standing.reason == PING_PONG and not self.robots(standing.workflow))

    def robots(self, workflow: str) -> list[tuple[Json, str]]:
        """What picks out each loop that `ping_pong` has confirmed, with the proof. The rest that it holds is probed."""
        if workflow not in self._robots:
            whole, found = {"workflow": workflow, "reason": PING_PONG}, {}
            for entry in self.workspace.holds.latest_entries(whole, MAX_REPLIES_READ):
                if entry["data"]["detail"].endswith(CONFIRMED):
                    by = entry["data"]["setting"].partition("by: ")[2].partition(",")[0]
                    found[by, whom(entry)[by]] = entry["data"]["detail"]
            self._robots[workflow] = [({**whole, by: value}, proof) for (by, value), proof in found.items()]
        return self._robots[workflow]

    @cached_property
    def under_test(self) -> list[str]:
        """The workflows of which a guard holds replies back, to see whether they are in a loop."""
        probed = (each for each in self.standing if each.reason in (PING_PONG, loop.PROBE.name))
        return list(dict.fromkeys(each.workflow for each in probed if self.goes_on_by_itself(each)))

    @cached_property
    def behind_breaker(self) -> Behind:
        return behind(self.workspace, gates.of_breaker(self.workspace))

    @cached_property
    def behind_stop(self) -> Behind:
        return behind(self.workspace, gates.of_stop(self.workspace))

    @cached_property
    def waiting_for_admin(self) -> set[str]:
        """The workflows."""
        stopped = (each for each in self.standing if each.status != WAITING)
        return {each.workflow for each in stopped if not self.goes_on_by_itself(each)}

    def held(self, workflow: str) -> Pile:
        """What its Resume, Latest and Discard cover."""
        return _pile(self.workspace, gates.of_workflow(workflow, self.is_paused(workflow)))

    @cached_property
    def _used(self) -> dict[str, dict[str, int]]:
        return self.workspace.rollups.cap_use(self.now)

    @cached_property
    def _uncounted(self) -> dict[str, dict[str, int]]:
        return self.workspace.rollups.sent_before_resuming(self.now)

    def settings(self, workflow: str) -> Settings:
        return self.workflows[workflow].settings(self._policy)

    def calendars(self) -> list[Hours]:
        return describe_calendars(self._policy, self.now)

    def paces(self, workflow: str) -> bool:
        """Past a cap."""
        return hourly_caps.OVER_CAP.of(self.settings(workflow)) == "pace"

    def cap_use(self, workflow: str, kinds: tuple[str, ...] = ()) -> list[CapUse]:
        """The caps that the workflow used in the last hour, and those of `kinds`, fullest first."""
        caps = self.workflows[workflow].caps_in_force(self._policy)
        auto = hourly_caps.SETTING.of(self.settings(workflow)).auto
        earlier = self._uncounted.get(workflow, {})
        used = dict.fromkeys((*kinds, *earlier), 0) | self._used.get(workflow, {})
        uses = [
            CapUse(workflow, kind, n, caps.get(kind), kind in auto, earlier.get(kind, 0)) for kind, n in used.items()
        ]
        return sorted(uses, key=lambda use: -use.share)

    def caps_to_raise(self, workflow: str) -> dict[str, int]:
        """Where a cap paused it, those that are used up. If the pause is older than the counts, all of its steps'."""
        state = self.workflows[workflow]
        if state.pause is None or state.pause["reason"] != hourly_caps.REASON.name:
            return {}
        full = {use.kind: use.cap for use in self.cap_use(workflow) if use.cap is not None and use.share >= 1}
        caps = state.caps_in_force(self._policy)
        if full:
            return full
        kinds = {step.cap for step in Workflow(LANGUAGE, state.definition, {}).steps}
        return {kind: cap for kind, cap in caps.items() if kind in kinds} or caps

    def all_cap_use(self) -> list[CapUse]:
        sending = self._used | self._uncounted
        uses = [use for workflow in sending if workflow in self.workflows for use in self.cap_use(workflow)]
        return sorted(uses, key=lambda use: -use.share)

    def bulk_starts(self, workflow: str) -> list[BulkStart]:
        return list(islice(self.workspace.holds.bulk_starts(workflow), MAX_BULK_STARTS_SHOWN))

    def is_full(self) -> bool:
        """Whether the workspace holds all that it may."""
        limits = (MAX_HELD.of(LANGUAGE.settings(self._policy)), self.workspace.terms().ceilings.held)
        return any(limit is not None and self.by_status["held"] >= limit for limit in limits)

    def breaker_load(self) -> Load | None:
        """None where the policy switches the breaker off."""
        limits, state = breaker.SETTING.of(LANGUAGE.settings(self._policy)), self.workspace.breaker().state
        if limits is None:
            return None
        live, paced = self.workspace.rollups.breaker_load(self.now, limits.window)
        paced_limit = limits.paced and breaker.in_force(state, limits.paced)
        return Load(live, breaker.in_force(state, limits.limit), paced, paced_limit, limits.window)

    def ran_most(self) -> list[Json]:
        """The engine's ranking from when the breaker last opened, if that notification is still kept."""
        notifications = (item.event for item in self.workspace.latest_notifications().items)
        opened = next((each for each in notifications if each["type"] == "notification.breaker_open"), None)
        return list(opened["data"].get("top_workflows") or []) if opened else []
