"""Finds a loop that carries no lineage, by testing whether our answers cause the starts.

A *pair* is a workflow and a party, or else a record. Where each start is on a new record, it is the workflow and the
event's source; and so where each is from a new party in the same words. To *answer* is to let a start through.

| phase   | means                                    | a start                         | its timer                     |
|---------|------------------------------------------|---------------------------------|-------------------------------|
| (none)  | it is `watching`                         | suspect: held, `silent`         |                               |
| silent  | an answer is held back                   | that no answer explains: a feed | one is released, `testing`    |
| testing | it waits for the reply to that           | in time: held, `silent` again;  | no reply: tries another, then |
|         |                                          | after `ROUNDS`, `known`         | releases all                  |
| known   | a loop: replies to our answers are held  | unprompted, in new words: runs  | no reply to that: as above    |

A feed gets all that was held, and is left alone for five times as long before the next test.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

from flowbrake.processors.definitions import written
from flowbrake.processors.definitions.settings import Setting
from flowbrake.processors.executions import holding
from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.executions.reasons import HELD_QUEUES, Hold, guard_queue
from flowbrake.processors.guards.kit import cap_learning, rhythm, samples, watching
from flowbrake.processors.guards.kit.alarms import Alarm
from flowbrake.processors.guards.kit.guard import Guard, Pipeline
from flowbrake.processors.guards.kit.paper import Foresight, Leg, if_fast
from flowbrake.processors.guards.kit.rhythm import Suspicion
from flowbrake.processors.guards.kit.watching import History, words_of
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.limits import DAY, HOUR
from flowbrake.processors.model.verdict import Verdict
from flowbrake.processors.tables import keys, naming
from flowbrake.processors.tables.table import PackedTable
from flowbrake.processors.workspaces import timers
from flowbrake.processors.workspaces.timers import Timer
from flowbrake.processors.workspaces.workspace import Workspace

FIRST_SIGHT: Final = DAY + 2 * HOUR  # so that a daily lap that is a little late still counts
ROUNDS: Final = 3
LONGEST_SILENCE: Final = 6 * DAY
TRIES: Final = 3  # of those that are held, since not every start need lead to an answer
MOST_UNPROMPTED: Final = 60
MOST_OTHER_WORDS: Final = 3
RELEASED_AT_ONCE: Final = 16


@dataclass(frozen=True)
class Rule:
    by: str
    remember: int


_FORM: Final = written.group(
    "LoopModel", by=written.one_of("party", "conversation", "subject"), remember=written.LENGTH
)
SETTING: Final = Setting(
    "loop",
    written.or_switch(_FORM),
    False,
    lambda given: Rule(**given) if given else None,
    adaptive={"by": "party", "remember": 30 * DAY},
)
TIMER: Final = Timer[str]("probe")  # about a pair


class Pair(History, total=False):
    last: int
    """When it was last answered."""

    # From a test on.
    phase: str
    seen: int
    suspicion: list[Any]
    rounds: int
    came: int
    """The starts of this round."""
    tries: int
    unprompted: int
    asked_again: int
    has_habit: bool
    """Each reply to a test was in the same words."""
    other_words: int
    sample: str
    """The key under which its test stands for others."""
    timer: str
    remember: int


_FOLLOWED: Final = naming.by_initials(
    {"ev": naming.begins_with("source"), **{by[:2]: naming.ends_in(by) for by in ("party", "conversation", "subject")}}
)
PAIRS: Final = PackedTable[Pair]("e", names=naming.by_workflow(_FOLLOWED))
"""By workflow, attribute and value."""


def _queue(ws: Workspace, key: str, *, known: bool) -> str:
    return HELD_QUEUES.key(ws.scope, ("k" if known else "e") + keys.part(key))


class Probe(Hold):
    def queues(self, ws: Workspace, ex: Execution) -> list[str]:
        return [guard_queue(ws, ex.workflow.code), _queue(ws, ex.pair, known=False)]


class Looping(Alarm):
    def queues(self, ws: Workspace, ex: Execution) -> list[str]:
        return [guard_queue(ws, ex.workflow.code), _queue(ws, ex.pair, known=True)]

    def on_release(self, ws: Workspace, ex: Execution) -> None:
        """An admin says that it is no loop."""
        pair = PAIRS.live(ws, ex.pair, ws.now)
        if pair is not None and pair.get("phase") == "known":
            _end_test(ws, pair, is_feed=True)
            pair["gaps"] = []
            _save(ws, ex.pair, pair)


PROBE: Final = Probe("loop_probe", "It waits a moment, to see whether our answers set it off", "held.release")
PROBE.by_itself = PROBE.is_a_test = True
PROBE.expires = False
REASON: Final = Looping("loop", "Our answers keep setting it off again", "a workflow is in a loop", "held.discard")


def _followed(start: Execution, rule: Rule) -> tuple[str, str]:
    event = start.event
    if rule.by == "party" and event.party is not None:
        return "party", event.party
    if rule.by == "conversation" and event.conversation is not None:
        return "conversation", event.conversation
    return "subject", event.subject


def _key(start: Execution, by: str, value: str) -> str:
    return PAIRS.key(start.workflow.scope, by[:2] + value)


def _see_first(ws: Workspace, key: str, at: int) -> None:
    PAIRS.keep(ws, key, PAIRS.renewed(PAIRS.edit(ws, key), {"last": at}), max(at, ws.now) + FIRST_SIGHT)


def _save(ws: Workspace, key: str, pair: Pair) -> None:
    gaps = pair.get("gaps")
    memory = max(FIRST_SIGHT, min(4 * gaps[-1], 2 * rhythm.LONGEST_LAP) if gaps else 0)
    if pair.get("phase") == "known":
        memory = pair["remember"]
    until = max(ws.now, timers.due_of(pair["timer"]) if pair.get("timer") else 0) + memory
    if pair.get("phase") == "testing":
        until += rhythm.LONGEST_REACH
    PAIRS.keep(ws, key, pair, until)


def _set_timer(ws: Workspace, key: str, pair: Pair, due: int | None) -> None:
    timers.cancel(ws, pair.get("timer", ""))
    pair["timer"] = "" if due is None else TIMER.set(ws, due, key)


def _can_test(ws: Workspace, start: Execution, suspicion: Suspicion) -> bool:
    """Not while nothing is answered anyway, nor where holding would cancel the start."""
    is_answering = start.workflow.paused is None and ws.ledger.breaker != "open"
    return is_answering and suspicion.lap <= rhythm.LONGEST_LAP and holding.has_room(ws)


def _end_test(ws: Workspace, pair: Pair, *, is_feed: bool) -> None:
    timers.cancel(ws, pair["timer"])
    watching.acquit(pair, Suspicion(*pair["suspicion"]), is_feed=is_feed)
    del pair["phase"], pair["suspicion"], pair["rounds"], pair["came"], pair["tries"], pair["timer"]
    del pair["unprompted"], pair["remember"], pair["seen"]
    del pair["asked_again"], pair["has_habit"], pair["other_words"], pair["sample"]


def _fall_silent(ws: Workspace, key: str, pair: Pair, suspicion: Suspicion) -> None:
    """For whole laps, so that a poller's phase stays, and for more in each round, so that no period fits them all."""
    wanted = min(suspicion.reach * (2 * pair["rounds"] + 5) // 2, LONGEST_SILENCE)
    if suspicion.is_even and not pair["rounds"]:
        wanted = min(wanted, max(2 * suspicion.lap, 2 * rhythm.SHORTEST_REACH))  # an even feed shows itself in one
    pair["phase"] = "silent"
    _set_timer(ws, key, pair, ws.now + max(1, wanted // suspicion.lap) * suspicion.lap)


def _release(ws: Workspace, queue: str, limit: int, pipeline: Pipeline) -> None:
    for key in HELD_QUEUES.scan(ws, queue, limit):
        if (start := HELD_QUEUES.load(ws, key)) is not None:
            start.counts_as_live = True  # or it would wait behind an import
            pipeline.admit(ws, start)


def _holds_any(ws: Workspace, queue: str) -> bool:
    return bool(HELD_QUEUES.scan(ws, queue, 1))


def _clear(ws: Workspace, key: str, pair: Pair, pipeline: Pipeline, *, is_feed: bool) -> None:
    queue = _queue(ws, key, known=pair["phase"] == "known")
    _end_test(ws, pair, is_feed=is_feed)
    _save(ws, key, pair)
    _release(ws, queue, RELEASED_AT_ONCE, pipeline)
    if _holds_any(ws, queue):
        pipeline.release(ws, queue)


def _may_be_a_reply(pair: Pair, suspicion: Suspicion, since_answer: int) -> bool:
    if pair["rounds"]:
        return pair["came"] < suspicion.most_replies
    is_overdue = 5 * since_answer > 6 * suspicion.lap and pair["came"] < suspicion.surely_in_flight
    return pair["came"] <= suspicion.in_flight and not is_overdue


def _begin_test(ws: Workspace, key: str, pair: Pair, start: Execution, by: str, rule: Rule) -> bool:
    """If the pair's history calls for one. The start is then to be held."""
    watching.note(pair, start, abs(start.at - pair["last"]))
    suspicion = watching.suspect(pair, start, is_of_many_records=by == "event_source")
    if suspicion is None or not _can_test(ws, start, suspicion):
        return False
    sample = samples.key_of(start, suspicion)
    found = samples.finding(ws, sample)
    if found == "feed":
        watching.acquit(pair, suspicion, is_feed=True)
    if found in ("feed", "under test"):
        return False
    samples.record(ws, sample, suspicion, found or "under test")
    pair.update({"sample": sample, "asked_again": 0, "has_habit": True, "other_words": 0})
    pair.update({"suspicion": list(suspicion), "rounds": 0, "came": 1, "tries": 0})
    pair.update({"seen": start.at, "unprompted": 0, "remember": rule.remember})
    _fall_silent(ws, key, pair, suspicion)
    return True


def _go_on_testing(ws: Workspace, key: str, pair: Pair, start: Execution, pipeline: Pipeline) -> bool:
    """True if the start fits a loop, and is to be held."""
    suspicion, is_silent = Suspicion(*pair["suspicion"]), pair["phase"] == "silent"
    since_answer, since_start = start.at - pair["last"], abs(start.at - pair["seen"])
    pair["seen"] = start.at
    may_fit = since_answer <= suspicion.reach and not watching.breaks_its_habit(pair, start.event)
    if may_fit and holding.has_room(ws):
        if is_silent and _may_be_a_reply(pair, suspicion, since_answer):
            pair["came"] += 1
            return True
        if not is_silent and since_answer >= suspicion.earliest:
            words = words_of(start.event)
            pair["has_habit"] = pair["has_habit"] and (not pair["rounds"] or words == pair["words"])
            pair["rounds"], pair["words"] = pair["rounds"] + 1, words
            pair["tries"], pair["came"] = 0, 1
            if pair["rounds"] < ROUNDS + (2 if suspicion.most_replies > 1 else 0):  # a wider reach proves less
                _fall_silent(ws, key, pair, suspicion)
            else:
                pair["phase"] = "known"
                _set_timer(ws, key, pair, None)
            return True
    if is_silent and not pair["rounds"] and samples.finding(ws, pair["sample"]) == "under test":
        samples.record(ws, pair["sample"], suspicion, "feed")
    watching.note(pair, start, since_start if is_silent else abs(since_answer))
    _clear(ws, key, pair, pipeline, is_feed=is_silent)
    return False


def _meet_known(ws: Workspace, key: str, pair: Pair, start: Execution, by: str, pipeline: Pipeline) -> bool:
    """True if the start is to be held. One that isn't is a test too: if it draws no reply, the robot has gone."""
    reach, since_start = Suspicion(*pair["suspicion"]).reach, abs(start.at - pair["seen"])
    pair["seen"] = start.at
    is_in_its_words = words_of(start.event) == pair["words"]
    if start.at - pair["last"] <= reach:
        pair["unprompted"], pair["other_words"] = 0, 0 if is_in_its_words else pair["other_words"] + 1
        pair["has_habit"] = pair["has_habit"] and pair["other_words"] <= MOST_OTHER_WORDS
        if pair["has_habit"] and not is_in_its_words:
            return False
        _set_timer(ws, key, pair, None)
        return True
    pair["unprompted"] = pair["unprompted"] + 1 if since_start <= 2 * reach else 1
    if pair["unprompted"] > min(len(pair["gaps"]) + pair["rounds"], MOST_UNPROMPTED):  # more than we ever answered
        _clear(ws, key, pair, pipeline, is_feed=True)
        return False
    if by == "event_source" and not (is_in_its_words and watching.is_a_sentence(start.event)):
        _end_test(ws, pair, is_feed=False)  # others share this source, so only what was held stays held
        pair["gaps"] = []
        return False
    if is_in_its_words:
        return True
    if watching.may_be_a_person(pair):
        if start.at - pair["asked_again"] < watching.REST:  # a person who gets no answer keeps writing
            pair["gaps"] = []
            _clear(ws, key, pair, pipeline, is_feed=True)
            return False
        pair["asked_again"] = start.at
    pair["tries"] = 1
    _set_timer(ws, key, pair, ws.now + reach)
    return False


def _verdict(pair: Pair, rule: Rule, value: str) -> Verdict:
    suspicion = Suspicion(*pair["suspicion"])
    setting = f"loop: {{by: {rule.by}, remember: {format_duration(rule.remember)}}}"
    if pair["phase"] == "known":
        return REASON.verdict(f"{_proof(pair, value)}. It waits for an admin", setting)
    detail = f"for {value}, {suspicion.evidence}; this waits while the guard sees whether they come without one"
    return PROBE.verdict(detail, setting, timers.due_of(pair["timer"]))


def _proof(pair: Pair, value: str) -> str:
    evidence = Suspicion(*pair["suspicion"]).evidence
    return f"for {value}, {evidence}, and {pair['rounds']} times they stopped until a held answer went out"


class Loop(Guard):
    def lets_by(self, ws: Workspace, start: Execution, pipeline: Pipeline) -> bool:
        rule = SETTING.of(start.workflow.settings)
        if rule is None or not start.followed or not start.workflow.has_effects:
            return True
        by, value = _followed(start, rule)
        key = _key(start, by, value)
        pair = PAIRS.live(ws, key, ws.now)
        if pair is None and rule.by == "party":
            _see_first(ws, key, start.at)
            words = "" if by == "subject" else words_of(start.event)  # every new customer has the same source
            by, value = "event_source", start.event.source
            key = _key(start, by, keys.part(value) + words)
            pair = PAIRS.live(ws, key, ws.now)
        if pair is None:
            _see_first(ws, key, start.at)
            return True

        phase = pair.get("phase")
        if phase is None:
            is_held = _begin_test(ws, key, pair, start, by, rule)
        elif phase == "known":
            is_held = _meet_known(ws, key, pair, start, by, pipeline)
        else:
            is_held = _go_on_testing(ws, key, pair, start, pipeline)
        if not is_held:
            pair["last"] = start.at
        _save(ws, key, pair)
        if not is_held:
            return True
        verdict = _verdict(pair, rule, value)
        if pair["phase"] == "known":
            if phase != "known":
                pipeline.hold_again(ws, _queue(ws, key, known=False), verdict)
                if by != "party":  # what one party sets off teaches the caps little in any case
                    cap_learning.distrust_today(ws, start.workflow)
            detail = f"`{start.workflow.id}` is in a loop: {_proof(pair, value)}. Its answers there are held."
            start.pair = key
            REASON.tell_of(ws, start, by, value, detail)
        holding.hold(ws, start, verdict, key)
        return False

    def on_timer(self, ws: Workspace, about: Any, pipeline: Pipeline) -> None:
        """The silence has lasted, or the last answer has drawn no reply."""
        pair = PAIRS.require(ws, about)
        is_known = pair["phase"] == "known"
        queue = _queue(ws, about, known=is_known)
        holds_any = _holds_any(ws, queue)
        suspicion = Suspicion(*pair["suspicion"])
        fewest = suspicion.fewest_replies if pair["rounds"] else suspicion.surely_in_flight
        drew_too_few = pair["phase"] == "silent" and pair["came"] < fewest
        if pair["phase"] == "silent" and pair["rounds"] and watching.may_be_a_person(pair):
            # A person may well write several lines each time, but hardly the same number.
            pair["suspicion"] = list(suspicion._replace(fewest_replies=pair["came"], most_replies=pair["came"]))
        if pair["phase"] == "silent":
            samples.record(ws, pair["sample"], suspicion, "waits for us")
        pair["timer"] = ""
        if is_known and not holds_any:
            _save(ws, about, pair)
        elif pair["tries"] == TRIES or not holds_any or drew_too_few:
            _clear(ws, about, pair, pipeline, is_feed=is_known)
        else:
            pair["phase"], pair["last"] = "known" if is_known else "testing", ws.now
            pair["tries"] += 1
            _set_timer(ws, about, pair, ws.now + suspicion.reach + 1)
            _save(ws, about, pair)
            _release(ws, queue, 1, pipeline)

    def foresee_loop(self, legs: Sequence[Leg]) -> Foresight | None:
        watched = any(leg.starts and not leg.keeps_lineage and SETTING.of(leg.starts.settings) for leg in legs)
        return if_fast(REASON.name, rhythm.LONGEST_LAP) if watched else None


GUARD: Final = Loop(SETTING, timer=TIMER)
