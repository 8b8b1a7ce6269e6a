"""Finds a loop that runs through an outside robot, by falling silent and watching whether the robot does too.

A *pair* is a workflow and a party (or a conversation, or a record). `last` is when the guard last let a start through
or released one, and `pace` the longest time from `last` to a counted start. A start that is *late* by that pace is no
answer to ours.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Final, Literal, NamedTuple, TypedDict

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting
from flowbrake.processors.executions import holding, outputs
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.notices import Notice
from flowbrake.processors.executions.reasons import HELD_QUEUES, Hold, workflow_queue
from flowbrake.processors.guards.kit.guard import Guard, Pipeline
from flowbrake.processors.guards.kit.paper import Foresight, Leg, if_fast
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.limits import HOUR, MINUTE
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables import keys, naming
from flowbrake.processors.tables.table import ExpiringTable
from flowbrake.processors.workspaces import timers
from flowbrake.processors.workspaces.timers import Timer
from flowbrake.processors.workspaces.workspace import Workspace

SHORTEST_PACE: Final = MINUTE
PROOF: Final = 8  # so many starts that nobody answered
SILENT_PACES: Final = 5
MEMORY: Final = 3  # gaps


@dataclass(frozen=True)
class Rule:
    by: str
    limit: int
    gap: int


_FORM: Final = written.group(
    "PingPongModel",
    by=written.one_of("party", "conversation", "subject"),
    limit=written.whole_number(2, 2**31),
    gap=written.LENGTH,
)
SETTING: Final = Setting(
    "ping_pong",
    written.or_switch(_FORM),
    {"by": "party", "limit": 10, "gap": HOUR},
    lambda given: Rule(**given) if given else None,
    adaptive=False,
)
NOTICE: Final = Notice(
    "ping_pong",
    "warning",
    "A confirmed loop with an outside machine",
    "a workflow is in a ping-pong loop with an outside system",
)
SILENCE: Final = Timer[str]("silence")  # about a pair


class Pair(TypedDict, total=False):
    phase: str
    doublings: int
    held: int
    timer: str
    seen: int
    memory: int
    count: int
    pace: int
    counted_at: int
    last: int
    first_ticket: int


_FOLLOWED: Final = naming.by_initials({by[0]: naming.ends_in(by) for by in ("party", "conversation", "subject")})
PAIRS: Final = ExpiringTable[Pair]("p", names=naming.by_workflow(_FOLLOWED))  # by workflow, attribute and value


class Move(NamedTuple):
    phase: str
    action: Literal["let_through", "count", "count_from_one", "release", "hold", "hold_and_notify"]


Test = Callable[[Pair, int, Rule], bool]


def _after_gap(pair: Pair, at: int, rule: Rule) -> bool:
    return abs(at - pair["last"]) > rule.gap


def _too_quick_to_count(pair: Pair, at: int, rule: Rule) -> bool:
    return abs(at - pair["counted_at"]) < SHORTEST_PACE


def _at_limit(pair: Pair, at: int, rule: Rule) -> bool:
    return pair["count"] >= rule.limit << pair["doublings"]


def _late(pair: Pair, at: int, rule: Rule) -> bool:
    return at > pair["last"] + 1.5 * pair["pace"]


def _independent(pair: Pair, at: int, rule: Rule) -> bool:
    return _late(pair, at, rule) and (pair["held"] >= PROOF or _after_gap(pair, at, rule))


def _otherwise(pair: Pair, at: int, rule: Rule) -> bool:
    return True


# For each phase, the first line whose test holds for a start. Silence takes `probing` to `retrial`.
ON_A_START: Final[dict[str, list[tuple[Test, Move]]]] = {
    "new": [(_otherwise, Move("counting", "count_from_one"))],
    "counting": [
        (_after_gap, Move("counting", "count_from_one")),
        (_too_quick_to_count, Move("counting", "let_through")),
        (_at_limit, Move("probing", "hold")),
        (_otherwise, Move("counting", "count")),
    ],
    "probing": [(_independent, Move("counting", "release")), (_otherwise, Move("probing", "hold"))],
    "retrial": [(_late, Move("counting", "count_from_one")), (_otherwise, Move("confirmed", "hold_and_notify"))],
    "confirmed": [(_independent, Move("counting", "release")), (_otherwise, Move("confirmed", "hold"))],
}


def _load(ws: Workspace, key: str, at: int) -> Pair:
    pair = PAIRS.edit(ws, key)
    if pair and (pair["held"] or abs(at - pair["seen"]) < pair["memory"]):
        return pair
    return PAIRS.renewed(pair, {"phase": "new", "doublings": 0, "held": 0, "timer": ""})


def _save(ws: Workspace, key: str, pair: Pair) -> None:
    if pair["held"]:
        PAIRS.pin(ws, key, pair)
    else:
        PAIRS.keep(ws, key, pair, max(pair["seen"], ws.now) + pair["memory"])


def _forget(ws: Workspace, key: str) -> None:
    if (pair := PAIRS.get(ws, key)) is not None:
        timers.cancel(ws, pair["timer"])
        PAIRS.delete(ws, key)


def _move(ws: Workspace, key: str, pair: Pair, at: int, rule: Rule) -> str:
    """Returns what to do with the start."""
    phase, action = next(move for test, move in ON_A_START[pair["phase"]] if test(pair, at, rule))
    timers.cancel(ws, pair["timer"])
    pair.update({"phase": phase, "seen": at, "memory": MEMORY * rule.gap, "timer": ""})
    if action == "release":
        pair.update({"held": 0, "doublings": pair["doublings"] + 1})
    if action in ("release", "count_from_one"):
        pair.update({"count": 1, "pace": SHORTEST_PACE, "counted_at": at})
    elif action == "count":
        pair.update({"count": pair["count"] + 1, "pace": max(pair["pace"], abs(at - pair["last"])), "counted_at": at})
    if phase == "counting":
        pair["last"] = at
    elif phase == "probing":
        pair["timer"] = SILENCE.set(ws, ws.now + SILENT_PACES * pair["pace"], key)
    _save(ws, key, pair)
    return action


def _queue(ws: Workspace, key: str) -> str:
    return HELD_QUEUES.key(ws.scope, "q" + keys.part(key))


def _holder_of(ws: Workspace, held: Execution) -> Pair | None:
    """Not a pair that has already released it, and may since have begun to hold others."""
    pair = PAIRS.get(ws, held.pair)
    return pair if pair is not None and pair["held"] and held.ticket >= pair["first_ticket"] else None


class HeldByPair(Hold):
    def queues(self, ws: Workspace, ex: Execution) -> list[str]:
        return [workflow_queue(ws, ex.workflow.code), _queue(ws, ex.pair)]

    def on_enter(self, ws: Workspace, ex: Execution) -> None:
        pair = PAIRS.require(ws, ex.pair)
        if not pair["held"]:
            pair["first_ticket"] = ex.ticket
        pair["held"] += 1
        _save(ws, ex.pair, pair)

    def on_leave(self, ws: Workspace, ex: Execution) -> None:
        if (pair := _holder_of(ws, ex)) is not None:
            pair["held"] -= 1
            _save(ws, ex.pair, pair)

    def on_release(self, ws: Workspace, ex: Execution) -> None:
        if _holder_of(ws, ex) is not None:
            _forget(ws, ex.pair)


REASON: Final = HeldByPair("ping_pong", "It looked like two machines answering each other")


def _followed_value(start: Execution, rule: Rule) -> str | None:
    if rule.by == "party":
        return start.event.party if start.workflow.can_answer else None
    return start.event.conversation if rule.by == "conversation" else start.event.subject


def _verdict(pair: Pair, rule: Rule, value: str) -> Verdict:
    if pair["phase"] == "confirmed":
        detail = (
            f"{value} fell silent when the workflow did, and answered when it went on: a loop. It waits for an admin"
        )
    else:
        detail = f"starts for {value} come at the pace of an exchange with a robot; this waits while the guard watches"
    return REASON.verdict(
        detail, f"ping_pong: {{by: {rule.by}, limit: {rule.limit}, gap: {format_duration(rule.gap)}}}"
    )


class PingPong(Guard):
    def lets_by(self, ws: Workspace, start: Execution, pipeline: Pipeline) -> bool:
        rule = SETTING.of(start.workflow.settings)
        if rule is None or not start.followed or (value := _followed_value(start, rule)) is None:
            return True
        key = PAIRS.key(start.workflow.scope, rule.by[0] + value)
        pair = _load(ws, key, start.at)
        was_holding = pair["held"] > 0
        if start.event.is_by_user():
            _forget(ws, key)
            action = "release"
        else:
            action = _move(ws, key, pair, start.at, rule)
        if action == "release" and was_holding:
            pipeline.release(ws, _queue(ws, key))
        if not action.startswith("hold"):
            return True
        holding.hold(ws, start, _verdict(pair, rule, value), key)
        if action == "hold_and_notify":
            workflow = start.workflow.id
            detail = (
                f"`{workflow}` and {value} are answering each other in a loop. The workflow's replies to it are held."
            )
            remedy = outputs.command("workflow.resume", workflow=workflow, held="discard")
            NOTICE.send(ws, detail, {"workflow": workflow, rule.by: value}, remedy)
        return False

    def on_timer(self, ws: Workspace, about: Any, pipeline: Pipeline) -> None:
        """The party has fallen silent, so what is held goes out as a test."""
        pair = _load(ws, about, ws.now)
        if pair["phase"] != "probing":
            return
        was_holding = pair["held"] > 0
        pair.update({"phase": "retrial", "held": 0, "timer": ""})
        if was_holding:
            pair.update({"last": ws.now, "seen": ws.now})
        _save(ws, about, pair)
        if was_holding:
            pipeline.release(ws, _queue(ws, about))

    def foresee_loop(self, legs: Sequence[Leg]) -> Foresight | None:
        rules = []
        for leg in legs:
            rule = None if leg.starts is None or leg.keeps_lineage else SETTING.of(leg.starts.settings)
            if rule is not None and leg.starts is not None and (rule.by != "party" or leg.starts.can_answer):
                rules.append(rule)
        lap = sum(leg.least_wait for leg in legs)
        rule = next((rule for rule in rules if lap < rule.gap), None)
        return None if rule is None else if_fast(REASON.name, rule.gap, words=f" with one {rule.by}")


GUARD: Final = PingPong(SETTING, timer=SILENCE)
