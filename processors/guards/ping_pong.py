"""Finds a loop that runs through an outside robot, by falling silent and watching whether the robot does too.

A *pair* is a workflow and a party (or a conversation, or a record). `last` is when the guard last let a start through
or released one, and `pace` the longest time from `last` to a counted start. A start that is *late* by that pace is no
answer to ours.
"""

from collections.abc import Callable
from typing import Final, NamedTuple

from flowbrake.processors import keys, timers
from flowbrake.processors.definitions.settings import PingPong
from flowbrake.processors.execution import Execution
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.limits import MINUTE
from flowbrake.processors.model.port import Json
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.workspace import Workspace

SHORTEST_PACE: Final = MINUTE
PROOF: Final = 8  # so many starts that nobody answered
SILENCE: Final = 5  # paces
MEMORY: Final = 3  # gaps


class Move(NamedTuple):
    phase: str
    action: str  # let_through, count, count_from_one, release, hold or hold_and_notify


Test = Callable[[Json, int, PingPong], bool]


def _after_gap(pair: Json, at: int, setting: PingPong) -> bool:
    return bool(abs(at - pair["last"]) > setting.gap)


def _too_quick_to_count(pair: Json, at: int, setting: PingPong) -> bool:
    return bool(abs(at - pair["counted_at"]) < SHORTEST_PACE)


def _at_limit(pair: Json, at: int, setting: PingPong) -> bool:
    return bool(pair["count"] >= setting.limit << pair["doublings"])


def _late(pair: Json, at: int, setting: PingPong) -> bool:
    return bool(at > pair["last"] + 1.5 * pair["pace"])


def _independent(pair: Json, at: int, setting: PingPong) -> bool:
    return _late(pair, at, setting) and (pair["held"] >= PROOF or _after_gap(pair, at, setting))


def _otherwise(pair: Json, at: int, setting: PingPong) -> bool:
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
FOR_A_USER: Final = Move("new", "release")


def followed_value(start: Execution, setting: PingPong) -> str | None:
    if setting.by == "party":
        return start.event.party if start.workflow.can_answer else None
    return start.event.conversation if setting.by == "conversation" else start.event.subject


def pair_key(start: Execution, setting: PingPong, value: str) -> str:
    return keys.PAIR + start.workflow.scope + setting.by[0] + value


def _load(ws: Workspace, key: str, at: int) -> Json:
    row: Json = ws.state.get(key) or {}
    if row and (row["held"] or abs(at - row["seen"]) < row["memory"]):
        return row
    fresh = {"phase": "new", "doublings": 0, "held": 0, "timer": ""}
    return {**fresh, "x": row["x"]} if "x" in row else fresh


def _save(ws: Workspace, key: str, pair: Json) -> None:
    if pair["held"]:
        pair.pop("x", None)
        ws.state.put(key, pair)
    else:
        ws.expiry.keep(key, pair, max(pair["seen"], ws.now) + pair["memory"])


def meet(ws: Workspace, key: str, start: Execution, setting: PingPong) -> tuple[str, bool]:
    """Moves the pair on. Returns what to do with the start, and whether the pair held anything before."""
    at = start.at
    pair = _load(ws, key, at)
    was_holding = bool(pair["held"])
    if start.event.is_by_user():
        forget(ws, key)
        return FOR_A_USER.action, was_holding
    phase, action = next(move for test, move in ON_A_START[pair["phase"]] if test(pair, at, setting))
    timers.cancel(ws, pair["timer"])
    pair.update(phase=phase, seen=at, memory=MEMORY * setting.gap, timer="")
    if action == "release":
        pair.update(held=0, doublings=pair["doublings"] + 1)
    if action in ("release", "count_from_one"):
        pair.update(count=1, pace=SHORTEST_PACE, counted_at=at)
    elif action == "count":
        pair.update(count=pair["count"] + 1, pace=max(pair["pace"], abs(at - pair["last"])), counted_at=at)
    if phase == "counting":
        pair["last"] = at
    elif phase == "probing":
        pair["timer"] = timers.set_timer(ws, ws.now + SILENCE * pair["pace"], "silence", key)
    _save(ws, key, pair)
    return action, was_holding


def took(ws: Workspace, key: str, held: Execution) -> None:
    pair = ws.state.get(key)
    if not pair["held"]:
        pair["first_ticket"] = held.ticket
    pair["held"] += 1
    _save(ws, key, pair)


def _holder_of(ws: Workspace, held: Execution) -> Json | None:
    """Not a pair that has already released it, and may since have begun to hold others."""
    pair: Json | None = ws.state.get(held.pair) if held.pair else None
    return pair if pair is not None and pair["held"] and held.ticket >= pair["first_ticket"] else None


def let_go(ws: Workspace, held: Execution) -> None:
    if (pair := _holder_of(ws, held)) is not None:
        pair["held"] -= 1
        _save(ws, held.pair, pair)


def forget_holder(ws: Workspace, held: Execution) -> None:
    if _holder_of(ws, held) is not None:
        forget(ws, held.pair)


def forget(ws: Workspace, key: str) -> None:
    if (pair := ws.state.get(key)) is not None:
        timers.cancel(ws, pair["timer"])
        ws.state.delete(key)


def fall_silent(ws: Workspace, key: str) -> bool:
    """True if what the pair holds is to be released."""
    pair = _load(ws, key, ws.now)
    if pair["phase"] != "probing":
        return False
    was_holding = bool(pair["held"])
    pair.update(phase="retrial", held=0, timer="")
    if was_holding:
        pair.update(last=ws.now, seen=ws.now)
    _save(ws, key, pair)
    return was_holding


def while_held(ws: Workspace, key: str, setting: PingPong, value: str) -> Verdict:
    if ws.state.get(key)["phase"] == "confirmed":
        detail = (
            f"{value} fell silent when the workflow did, and answered when it went on: a loop. It waits for an admin"
        )
    else:
        detail = f"starts for {value} come at the pace of an exchange with a robot; this waits while the guard watches"
    written = f"ping_pong: {{by: {setting.by}, limit: {setting.limit}, gap: {format_duration(setting.gap)}}}"
    return Verdict("held", "ping_pong", detail, written)
