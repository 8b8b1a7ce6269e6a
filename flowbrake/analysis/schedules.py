"""Finds schedules that will outrun an hourly cap, and what a start by a schedule can't do."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo

from flowbrake.analysis.effects import record_of
from flowbrake.analysis.finding import Finding, listed
from flowbrake.analysis.graph import TriggerGraph
from flowbrake.processors.definitions.program import Workflow
from flowbrake.processors.definitions.schedules import Schedule
from flowbrake.processors.definitions.step import Step
from flowbrake.processors.guards import hourly_caps
from flowbrake.processors.guards.kit.cap_learning import HEADROOM
from flowbrake.processors.model.clock import from_datetime
from flowbrake.processors.model.limits import HOUR, MINUTE
from flowbrake.processors.steps.trigger_workflow import MAX_CHAIN


def schedule_faults(graph: TriggerGraph) -> Iterator[Finding]:
    runs = _Runs(graph)
    for n, (workflow, first, steps) in enumerate(graph.nodes):
        if first != 0 or not workflow.schedules:
            continue
        details = []
        if workflow.mode == "once":
            details.append("with `mode: once` its schedule starts it one time only, and never again.")
        elif workflow.mode == "parallel" or not any(map(_may_linger, steps)):
            details += _outrun_caps(workflow, runs.most_steps(n, False), runs.most_steps(n, True))
        if _has_schedules_alone(workflow) and (asking := [it.id for it in steps if it.sent_as == "ask_question"]):
            details.append(f"step {listed(asking)} will fail as `no_conversation`: a start by a schedule has none.")
        yield from (Finding("schedule", (workflow.id,), f"{workflow.id}: {detail}") for detail in details)


def writes_with_no_record(graph: TriggerGraph) -> Iterator[Finding]:
    for workflow, first, steps in graph.nodes:
        if first == 0 and _has_schedules_alone(workflow):
            writes = [it.id for it in steps if it.kind.report and it.kind.report.repeats and record_of(it) == "same"]
            if writes:
                detail = (
                    f"{workflow.id}: a schedule starts it once, and not for each record, so step {listed(writes)} "
                    f"acts on `schedule:{workflow.id}`. Name a record in `subject`, or use a `when` trigger."
                )
                yield Finding("schedule", (workflow.id,), detail)


def _may_linger(step: Step) -> bool:
    """With a `mode`, the next start may then be skipped or take its place."""
    return bool(step.kind.calls) or (step.kind.waits and not step.kind.attempts)


def _has_schedules_alone(workflow: Workflow) -> bool:
    return bool(workflow.schedules) and not (workflow.triggers or workflow.watches)


def _outrun_caps(workflow: Workflow, usual: Counter[str], failing: Counter[str]) -> Iterator[str]:
    caps = hourly_caps.SETTING.of(workflow.settings)
    # An `auto` cap learns, but rises only so far in a day.
    limits = {kind: cap * (HEADROOM if kind in caps.auto else 1) for kind, cap in caps.least.items()}
    at_risk = [kind for kind, limit in limits.items() if failing[kind] * (HOUR // MINUTE) > limit]
    starts = _busiest_hour(workflow.schedules) if at_risk else 0
    for kind in at_risk:
        if starts * failing[kind] <= limits[kind]:
            continue
        needs_retries = starts * usual[kind] <= limits[kind]
        if needs_retries and workflow.mode != "parallel":  # a start then meets the one that is still trying
            continue
        steps = starts * (failing if needs_retries else usual)[kind]
        pauses = hourly_caps.OVER_CAP.of(workflow.settings) == "pause" or not limits[kind]
        yield (
            f"its schedule starts it {starts} time{'s' * (starts != 1)} in an hour, which can make {steps:,} {kind} "
            f"steps{' while its attempts fail' if needs_retries else ''}. Its hourly cap is {caps.least[kind]:,}"
            f"{' at first' if kind in caps.auto else ''}, so it "
            f"{'will be paused' if pauses else 'will fall behind, and may be paused'} as `rate_cap`. "
            "Run it less often, or raise `hourly_caps`."
        )


def _busiest_hour(schedules: list[Schedule]) -> int:
    """A schedule has the same minutes in each of its hours, so the first hour of each is looked at."""
    most = 0
    for one in schedules:
        new_year = from_datetime(datetime(2026, 1, 1, tzinfo=ZoneInfo(one.timezone)))
        if (first := one.next_after(new_year - 1)) is not None:
            most = max(most, len({time for each in schedules for time in _times(each, first, first + HOUR)}))
    return most


def _times(schedule: Schedule, since: int, before: int) -> Iterator[int]:
    time = schedule.next_after(since - 1)
    while time is not None and time < before:
        yield time
        time = schedule.next_after(time)


class _Runs:
    """The most steps against each cap that one execution emits, with its hand-offs. A jump back counts for no lap."""

    def __init__(self, graph: TriggerGraph) -> None:
        self._graph = graph
        self.most_steps = cache(self._most_steps)

    def _most_steps(self, node: int, failing: bool, chain: int = 1) -> Counter[str]:
        _, first, steps = self._graph.nodes[node]
        from_there: dict[int, Counter[str]] = {}
        for step in reversed(steps):
            most: Counter[str] = Counter()
            for following in step.successors()[: 1 if step.kind.attempts and not failing else None]:
                most |= from_there.get(following, Counter())
            if step.kind.attempts and failing and step.otherwise is not None:
                action = self._graph.nodes[node].workflow.steps[step.index + 1]
                most |= from_there.get(step.otherwise, Counter()) + Counter({action.cap or "": 1})
                most[action.cap or ""] += step.model.retries
            if step.cap is not None:
                most[step.cap] += 1
            if step.kind.calls == "hand_off" and chain < MAX_CHAIN and (to := self._graph.called_by(step)) is not None:
                most += self.most_steps(to, failing, chain + 1)
            from_there[step.index] = most
        return from_there.get(first, Counter())
