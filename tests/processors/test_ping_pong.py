"""The guard that finds an outside robot by falling silent. Unless a test says otherwise, `g` is 100 s."""

import pytest

from tests.support.engine import DAY, HOUR, MS, Driver, ask, branch, flow, lineage, say, spawn, without_windows
from tests.support.rules import hand_off, tag

RAN, HELD = "completed", "held/ping_pong"


def workspace(*workflows, limit=2, **setting):
    return without_windows(*workflows or [flow("send_email")], ping_pong={"limit": limit, **setting})


def kim(acme, *times, **attributes):
    return acme.states(*times, **{"party": "kim"} | attributes)


def probing(**setting):
    """`last` is 100, and one start is held since 200."""
    acme = workspace(**setting)
    assert kim(acme, 0, 100, 200) == [RAN, RAN, HELD]
    return acme


def retrial():
    """`last` is 700."""
    acme = probing()
    assert acme.until(700).times == [700]
    return acme


def confirmed():
    acme = retrial()
    assert kim(acme, 800) == [HELD]
    return acme


@pytest.mark.parametrize("lap", [60, 600, HOUR])
def test_a_loop_with_laps_of_a_minute_to_an_hour_ends_after_eleven(lap):
    acme = Driver(flow("send_email"))
    acme.ping(0, party="robot")
    for answered in range(1, 12):
        acme.until(acme.now + 5 * lap if len(acme.said.steps) < answered else acme.now)
        acme.ping(acme.said.times[answered - 1] + lap, subject=answered, party="robot")
    acme.until(2 * DAY)
    assert (acme.said.tally, acme.said.notices) == ({RAN: 11, HELD: 1}, ["ping_pong"])


@pytest.mark.parametrize(
    ("step", "followed"),
    [
        (say("hi"), True),
        ({"do": "ai_reply"}, True),
        (ask(), True),
        (hand_off("other"), True),
        (spawn("other"), True),
        (branch({"never": True}, [{"do": "send_email"}]), True),
        ({"do": "notify"}, False),
        ({"do": "webhook", "url": "https://example.com"}, False),
        (tag("vip"), False),
    ],
    ids=str,
)
def test_a_party_is_followed_in_a_workflow_that_could_answer(step, followed):
    assert (kim(workspace(flow(step)), 0, 100, 200)[-1] == HELD) == followed


@pytest.mark.parametrize("by", ["conversation", "subject"])
def test_a_conversation_or_a_record_is_followed_in_any_workflow(by):
    acme = workspace(flow(tag("vip")), by=by)
    assert [acme.ping(100 * n, party=n, **{by: each}).state for n, each in enumerate("aaba")] == [RAN] * 3 + [HELD]


def test_each_workflow_and_party_is_a_pair_of_its_own_and_no_party_is_none():
    acme = probing()
    assert kim(acme, 210, party="lee") + acme.states(220, 300, 400) == [RAN] * 4
    acme.publish(flow("send_email", id="other"))
    assert acme.ping(410, party="kim").by_workflow == {"w": HELD, "other": RAN}


@pytest.mark.parametrize(
    ("carried", "seen"),
    [
        (lambda step: lineage(step), False),
        (lambda step: {"source": step["source"]}, False),
        (lambda step: {"source": "automation:unknown"}, True),
    ],
    ids=["cause", "last step", "tag alone"],
)
def test_it_sees_no_start_whose_cause_is_known(carried, seen):
    acme = probing()
    acme.publish(flow("notify", id="other", trigger="other"))
    assert kim(acme, 210, **carried(acme.send("other").step)) == [HELD if seen else RAN]


def test_it_sees_no_start_that_a_window_refused():
    acme = Driver(flow("send_email"), dedup=150, ping_pong={"limit": 2})
    assert kim(acme, 0, 100, 200, 400) == [RAN, "skipped/dedup", RAN, HELD]


def test_it_sees_no_start_by_a_step():
    acme = workspace(flow(spawn("child"), guards={"ping_pong": "off"}), flow("send_email", id="child", trigger=None))
    assert kim(acme, 0, 100, 200, 300) == [RAN] * 4


@pytest.mark.parametrize(
    ("times", "last"),
    [
        ([0, 60, 120], HELD),
        ([0, 60 - MS, 120], RAN),
        ([0, 60, 120 - MS], RAN),
        ([0, 30, 60, 90, 120], HELD),
        ([0, HOUR, 2 * HOUR], HELD),
        ([0, HOUR, 2 * HOUR + MS], RAN),
        ([0, HOUR + MS, 2 * HOUR, 3 * HOUR], HELD),
        ([0, 100, 130, 130 + HOUR], HELD),
    ],
)
def test_counting_leaves_out_starts_within_a_minute_and_begins_again_after_a_gap(times, last):
    assert kim(workspace(), *times) == [RAN] * (len(times) - 1) + [last]


def test_silence_is_five_times_the_longest_pace_after_the_last_start_held():
    acme = workspace(limit=4)
    assert kim(acme, 0, 100, 400, 500, 600, 900) == [RAN] * 4 + [HELD] * 2
    assert acme.until(DAY).times == [900 + 5 * 300] * 2


def test_the_pace_is_measured_from_the_last_start_let_through_and_is_at_least_a_minute():
    acme = workspace()
    kim(acme, 0, 50, 70, 130)
    assert acme.until(DAY).times == [130 + 5 * 60]


@pytest.mark.parametrize(("at", "state", "notices"), [(850, HELD, ["ping_pong"]), (850 + MS, RAN, [])])
def test_on_retrial_a_prompt_start_confirms_the_loop_and_a_late_one_clears_it(at, state, notices):
    said = retrial().ping(at, party="kim")
    assert (said.state, said.notices) == (state, notices)


def test_a_late_start_on_retrial_counts_from_one_with_the_same_limit():
    assert kim(retrial(), 900, 1000, 1100) == [RAN, RAN, HELD]


def test_what_a_confirmed_loop_holds_waits_for_the_admin_who_hears_of_it_once():
    acme = confirmed()
    assert kim(acme, 900) == [HELD]
    assert acme.until(6 * DAY) == []
    assert acme.said.notices == ["ping_pong"]


def test_a_late_start_with_eight_held_shows_a_feed_and_doubles_the_limit():
    acme = probing()
    assert kim(acme, *range(300, 1000, 100)) == [HELD] * 7
    said = acme.ping(1000, party="kim", subject="ninth")
    assert (said.records, said.notices) == (["r"] * 8 + ["ninth"], [])
    assert kim(acme, 1100, 1200, 1300, 1400) == [RAN, RAN, RAN, HELD]


def test_eight_held_are_no_proof_until_a_start_is_late():
    acme = probing()
    assert kim(acme, *range(201, 211), 250, 250 + MS) == [HELD] * 11 + [RAN]


@pytest.mark.parametrize(("at", "states"), [(700 + HOUR, [HELD]), (700 + HOUR + MS, [RAN, RAN])])
def test_a_start_more_than_a_gap_after_the_last_answer_shows_a_feed_too(at, states):
    assert confirmed().ping(at, party="kim").states == states


@pytest.mark.parametrize(("quiet", "allowed"), [(3 * HOUR - MS, 4), (3 * HOUR, 2)])
def test_a_doubled_limit_is_forgotten_after_three_gaps(quiet, allowed):
    acme = confirmed()
    acme.ping(5000, party="kim")
    acme.until(5000 + quiet)
    assert kim(acme, *(5000 + quiet + 100 * n for n in range(5))).index(HELD) == allowed


@pytest.mark.parametrize("phase", [probing, confirmed])
def test_a_user_releases_what_is_held_runs_and_is_not_counted(phase):
    acme = phase()
    assert acme.ping(acme.now + 1, party="kim", source="user:ann", subject="users").records == ["r", "users"]
    assert kim(acme, 1000, 1100, 1200) == [RAN, RAN, HELD]


@pytest.mark.parametrize(("held", "state"), [("release", RAN), ("discard", "canceled/discarded")])
def test_resuming_forgets_the_pairs_that_hold_something_and_no_others(held, state):
    acme = confirmed()
    kim(acme, 800, 900, party="lee")
    assert acme.command("workflow.resume", workflow="w", held=held).state == state
    assert kim(acme, 1000) + kim(acme, 1000, party="lee") == [RAN, HELD]


def test_it_comes_before_a_pause_and_what_it_releases_meets_the_pause():
    acme = workspace()
    acme.command("workflow.pause", workflow="w")
    assert kim(acme, 0, 100, 200) == ["held/paused", "held/paused", HELD]
    assert acme.until(700).state == "held/paused"


def test_a_breaker_reset_does_not_release_what_it_holds():
    assert confirmed().command("breaker.reset").states == []
