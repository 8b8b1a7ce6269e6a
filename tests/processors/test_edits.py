"""What a new version means for the executions under way."""

import pytest

from tests.support.engine import DAY, HOUR, Driver, ask, branch, flow, goal, jump, say, wait
from tests.support.rules import hand_off

UNSAFE = "canceled/unsafe_edit"
HERE, PLAIN_WAIT = wait("1h", id="here"), wait("1h")
A, B, C = (say(name, id=name) for name in "abc")


def fork(name, *then, otherwise=()):
    return branch({name: {"exists": False}}, then, otherwise, id=name)


def plain_fork(name, *then):
    return branch({name: {"exists": False}}, then)


EDITS = {
    "a later step is changed": ([HERE, A], [HERE, say("new", id="a")], ["new"]),
    "steps are added around it": ([HERE, A], [C, HERE, B, A], ["b", "a"]),
    "a step is added after the last": ([HERE], [HERE, A], ["a"]),
    "earlier and later steps go": ([A, HERE, B, C], [HERE, B], ["b"]),
    "the next step moves before it": ([HERE, A, B], [A, HERE, B], ["b"]),
    "its step goes": ([HERE, A], [A], UNSAFE),
    "its step is renamed": ([HERE, A], [wait("1h", id="there"), A], UNSAFE),
    "the next step goes": ([HERE, A, B], [HERE, B], UNSAFE),
    "the step after its list goes": ([fork("x", HERE), A, B], [fork("x", HERE), B], ["b"]),
    "the next step in its list goes": ([fork("x", HERE, A)], [fork("x", HERE)], UNSAFE),
    "default ids, and another kind is added": ([PLAIN_WAIT, say("1")], [{"do": "notify"}, PLAIN_WAIT, say("2")], ["2"]),
    "its default id, and its kind is added": ([PLAIN_WAIT, A], [PLAIN_WAIT, A, wait(5)], UNSAFE),
    "the next one's default id, and its kind goes": ([HERE, say("1"), A], [HERE, say("1")], UNSAFE),
    "a later default id, and its kind is added": ([HERE, A, say("1")], [HERE, A, say("1"), B], ["a", "1", "b"]),
    "a branch is added before it": ([HERE, A], [fork("x"), HERE, A], UNSAFE),
    "a branch before it goes": ([fork("x"), HERE, A], [HERE, A], UNSAFE),
    "branches before it change places": ([fork("x"), fork("y"), HERE], [fork("y"), fork("x"), HERE], UNSAFE),
    "so do unnamed ones": ([plain_fork("x"), plain_fork("y"), HERE], [plain_fork("y"), plain_fork("x"), HERE], UNSAFE),
    "unnamed ones change places across it": (
        [plain_fork("x"), HERE, A, plain_fork("y")],
        [plain_fork("y"), HERE, A, plain_fork("x")],
        UNSAFE,
    ),
    "so do two with one test": (
        [plain_fork("x", B), HERE, A, plain_fork("x", C)],
        [plain_fork("x", C), HERE, A, plain_fork("x", B)],
        UNSAFE,
    ),
    "an unnamed one before it gets another test": (
        [plain_fork("x"), HERE, A, plain_fork("y")],
        [plain_fork("y"), HERE, A, plain_fork("y")],
        ["a"],
    ),
    "it is wrapped in a branch": ([HERE, A], [fork("x", HERE, A)], UNSAFE),
    "it is moved out of its branch": ([fork("x", HERE, A)], [fork("x"), HERE, A], UNSAFE),
    "it is moved to the other list": ([fork("x", HERE)], [fork("x", otherwise=[HERE])], UNSAFE),
    "its branch gets another test": ([fork("x", HERE, A)], [branch({"never": 1}, [HERE, A], id="x")], ["a"]),
    "a branch is added after it": ([HERE, A], [HERE, A, fork("x", B)], ["a", "b"]),
}


@pytest.mark.parametrize("edited", ["its own workflow", "a hand-off's target"])
@pytest.mark.parametrize("edit", EDITS)
def test_an_execution_follows_a_safe_edit_and_is_canceled_by_an_unsafe_one(edit, edited):
    old, new, outcome = EDITS[edit]
    names = {} if edited == "its own workflow" else {"id": "t", "trigger": None}
    acme = Driver(flow(*old, **names), *([flow(hand_off("t"))] if names else []))
    acme.ping()
    at_once, later = acme.publish(flow(*new, **names)), acme.until(DAY)
    if outcome == UNSAFE:
        assert (at_once.by_workflow, later) == ({"w": UNSAFE}, [])
    else:
        assert (at_once.states, later.texts, later.state) == ([], outcome, "completed")
        assert {step["version"] for step in later.data("step.")} == {2}


def test_each_execution_is_judged_where_it_stands():
    acme = Driver(flow(wait("1h", id="first"), A, HERE, B))
    acme.ping(0, subject="ahead")
    acme.ping(HOUR, subject="behind")
    [entry] = acme.publish(flow(wait("1h", id="first"), A, HERE)).of("execution.")
    assert entry["subject"] == "ahead"


def test_a_caller_stands_at_its_hand_off():
    acme = Driver(flow(hand_off("t", id="call"), A), flow(HERE, id="t", trigger=None))
    acme.ping()
    assert acme.publish(flow(B, hand_off("t", id="call"), A)).states == []
    assert acme.publish(flow(B, hand_off("t", id="call"))).state == UNSAFE


@pytest.mark.parametrize(("steps", "states"), [([hand_off("t"), A], [UNSAFE]), ([HERE, hand_off("t")], [])])
def test_deleting_a_target_cancels_only_the_callers_that_are_inside_it(steps, states):
    acme = Driver(flow(*steps), flow(HERE, id="t", trigger=None))
    acme.ping()
    assert acme.command("workflow.delete", workflow="t").states == states


def test_an_execution_that_a_cap_holds_stands_at_the_step_that_it_has_not_run():
    acme = Driver(flow(A, B, C), hourly_caps={"message": 1})
    acme.ping()
    assert acme.publish(flow(B, C)).states == []
    assert acme.publish(flow(B)).state == UNSAFE


@pytest.mark.parametrize("policy", [{}, {"debounce": 30}])
def test_any_edit_is_safe_for_a_start_that_has_not_begun(policy):
    acme = Driver(flow(A), **policy)
    acme.command("workflow.pause", workflow="w")
    acme.ping()
    acme.publish(flow(fork("x", B)))
    acme.command("workflow.resume", workflow="w")
    acme.until(HOUR)
    assert acme.said.texts == ["b"]


def test_a_wait_that_is_under_way_keeps_its_time():
    acme = Driver(flow(HERE, A))
    acme.ping()
    acme.publish(flow(wait("5m", id="here"), A))
    assert acme.until(DAY).times == [HOUR]


def test_a_goal_that_is_under_way_listens_for_what_the_new_version_says():
    acme = Driver(flow(goal("paid", id="here"), A))
    acme.ping()
    acme.publish(flow(goal("signed", id="here"), A))
    assert (acme.send("paid"), acme.send("signed").texts) == ([], ["a"])


@pytest.mark.parametrize("old", [HERE, goal("paid", id="here"), ask(id="here")])
@pytest.mark.parametrize("new", [HERE, goal("paid", id="here"), ask(id="here"), say("now an action", id="here")])
def test_an_execution_gets_past_a_step_whose_kind_has_changed(old, new):
    acme = Driver(flow(old, A))
    acme.ping(conversation="c")
    acme.publish(flow(new, A))
    acme.send("paid")
    acme.until(30 * DAY)
    assert (acme.said.texts[-1], acme.said.tally) == ("a", {"completed": 1})


def test_what_a_wait_has_put_out_of_reach_stays_so_when_steps_are_added():
    acme = Driver(flow(A, HERE, jump("a", id="back")))
    acme.ping()
    acme.publish(flow(B, C, A, HERE, jump("a", id="back")))
    assert acme.until(DAY).state == "failed/jump_target_not_found"


def test_a_draft_stops_only_new_starts():
    acme = Driver(flow(HERE, A))
    acme.ping()
    acme.publish(flow(HERE, A, status="draft"))
    assert acme.ping(subject="new") == []
    assert acme.until(DAY).texts == ["a"]


def test_windows_outlast_an_edit():
    acme = Driver(flow(A))
    acme.ping()
    acme.publish(flow(B))
    assert acme.ping(1).state == "skipped/dedup"
