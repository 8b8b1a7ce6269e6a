"""The `loop` guard ends what our answers cause, and only delays what they don't."""

import random
from itertools import accumulate

import pytest

from tests.support.engine import DAY, HOUR, MINUTE, MS, Said, flow, spawn, wait
from tests.support.robots import adaptive, line, play, ticket

ACK = flow("send_email", trigger="record.created")
ASSISTANT = flow("ai_reply", trigger="message.received")
SYNC = flow({"do": "webhook", "url": "/"})


def uneven(mean, spread, seed=1):
    chance = random.Random(seed)
    return lambda: mean * chance.lognormvariate(0, spread)


def confirmed():
    driver = adaptive(ACK)
    play(driver, lambda: 5 * MINUTE, ticket)
    return driver


@pytest.mark.parametrize("lap", [5 * MS, 2, 5 * MINUTE, 3 * HOUR, DAY])
def test_an_even_loop_ends_after_eight_laps_at_any_speed(lap):
    said = play(adaptive(ACK), lambda: lap, ticket, until=100 * DAY)
    assert (said.tally, said.notices) == ({"completed": 8, "held/loop": 1}, ["loop"])


@pytest.mark.parametrize("seed", range(5))
def test_an_uneven_loop_ends(seed):
    said = play(adaptive(ACK), uneven(MINUTE, 0.35, seed), ticket)
    assert said.tally["held/loop"] == 1 and len(said.steps) <= 25


def test_a_loop_as_uneven_as_chance_ends_by_its_length():
    chance = random.Random(3)
    said = play(adaptive(ACK), lambda: chance.expovariate(1 / MINUTE), ticket)
    assert said.tally["held/loop"] == 1 and len(said.steps) <= 40


@pytest.mark.parametrize("spread", [0.02, 0.35])
@pytest.mark.parametrize("replies", [2, 3, 5])
def test_a_loop_that_grows_ends(replies, spread):
    said = play(adaptive(ACK), uneven(HOUR, spread), ticket, replies=replies)
    assert len(said.steps) <= 60 and said.notices == ["loop"]
    assert said.tally.keys() == {"completed", "held/loop"}


def test_two_loops_side_by_side_end():
    said = play(adaptive(ACK), uneven(10 * MINUTE, 0.02), ticket, firsts=(0, 3 * MINUTE))
    assert said.tally["held/loop"] == 2 and len(said.steps) <= 45


def test_a_loop_ends_through_a_wait_and_a_second_rule():
    driver = adaptive(flow(wait("1h"), spawn("b"), trigger="record.created"), flow("send_email", id="b", trigger=None))
    said = play(driver, lambda: MINUTE, ticket, others=[(60 * HOUR, {"type": "nothing"})])
    assert len(said.steps) == 8 and said.notices == ["loop"]


@pytest.mark.parametrize(
    ("event", "names"),
    [
        (lambda n: {"source": "user:admin", "data": {"n": n}}, {"subject": "r"}),
        (lambda n: {"subject": f"copy{n}", "source": "api:sync"}, {"event_source": "api:sync"}),
        (lambda n: {"subject": f"r{n}", "party": "bot"}, {"party": "bot"}),
    ],
)
def test_the_notice_names_the_pair_and_its_action_touches_that_alone(event, names):
    [notice] = play(adaptive(SYNC), lambda: MINUTE, event, to="webhook").data("notification.")
    assert notice["action"] == {"type": "held.discard", "data": {"workflow": "w", **names, "reason": "loop"}}
    assert "5 starts in a row came about 60s after" in notice["detail"] and "3 times they stopped" in notice["detail"]


def test_other_parties_are_answered_at_once():
    driver = confirmed()
    assert driver.send(**ticket("x", party="kim")).state == "completed"


@pytest.mark.parametrize(("days", "state"), [(29, "held/loop"), (31, "completed")])
def test_a_robot_stays_known_for_thirty_days_after_a_discard(days, state):
    driver = confirmed()
    assert driver.command("held.discard", party="away").state == "canceled/discarded"
    said = driver.send(at=days * DAY, **ticket("x", text="I am away until the 19th of May"))
    assert (said.state, said.notices) == (state, ["loop"] * (state != "completed"))


def test_the_person_behind_a_robot_is_answered_and_the_loop_does_not_begin_again():
    driver = confirmed()
    said = play(
        driver, lambda: 5 * MINUTE, ticket, firsts=(), others=[(DAY, ticket("x", text="My printer is on fire"))]
    )
    assert said.records == ["tx"] and said.tally["held/loop"] == 1


def test_what_is_held_goes_out_once_the_robot_has_gone():
    driver = confirmed()
    driver.send(at=DAY, **ticket("x", text="I am back"))
    driver.until(2 * DAY)
    assert driver.said.tally == {"completed": 10}


def test_a_release_says_that_it_is_no_loop():
    driver = confirmed()
    assert driver.command("held.release", party="away").state == "completed"
    assert driver.send(at=driver.now + 5 * MINUTE, **ticket("x")).state == "completed"


def test_a_loop_that_begins_again_after_a_release_is_told_of_again():
    driver = confirmed()
    driver.command("held.release")
    assert play(driver, lambda: 5 * MINUTE, ticket, firsts=[driver.now + 5 * MINUTE]).notices == ["loop"]


def test_the_person_behind_a_robot_may_write_twice_running():
    driver = confirmed()
    lines = [ticket("x", text="My printer is on fire"), ticket("y", text="And so is the desk now")]
    assert [driver.send(at=DAY + n * MINUTE, **each).state for n, each in enumerate(lines)] == ["completed"] * 2


def test_a_loop_on_new_records_does_not_silence_their_source():
    driver = adaptive(SYNC)
    play(driver, lambda: MINUTE, lambda n: {"subject": f"copy{n}"}, to="webhook")
    later = [driver.ping(DAY + at, subject=f"new{at}").state for at in (0, 50, 60, 400, 410)]
    assert later == ["completed"] * 5 and driver.said.tally["held/loop"] == 1


def test_of_a_nightly_jobs_records_only_one_is_delayed():
    driver = adaptive(SYNC)
    for night in range(40):
        driver.pings("abcd", night * DAY)
    assert driver.said.states.count("held/loop_probe") == 2


def test_records_that_loop_alike_are_all_found():
    driver, due = adaptive(SYNC), "abcd"
    for lap in range(80):
        due = (driver.pings(due, lap * HOUR) if due else driver.until(lap * HOUR)).records
    assert driver.said.tally["held/loop"] == 4 and max(map(driver.said.records.count, "abcd")) <= 11


def test_resuming_the_workflow_leaves_the_loop_held():
    assert confirmed().command("workflow.resume", workflow="w").steps == []


def test_a_steady_feed_has_single_answers_delayed_ever_more_rarely_and_in_order():
    driver = adaptive(SYNC)
    said = Said(output for n in range(400) for output in driver.ping(n * MINUTE, id=f"p{n}"))
    delays = {n: time - n * MINUTE for n, time in enumerate(said.times) if time > n * MINUTE}
    assert [step["data"]["event"] for step in said.steps] == [f"p{n}" for n in range(400)]
    assert delays == {5: MINUTE, 32: MINUTE, 159: MINUTE} and said.notices == []


def test_a_probe_ends_by_itself_where_the_feed_ends_and_outlasts_hold_for():
    driver = adaptive(SYNC, hold_for="1m")
    assert driver.states(*range(0, 6 * HOUR, HOUR))[-1] == "held/loop_probe"
    driver.until(2 * DAY)
    assert (driver.said.tally, driver.said.notices) == ({"completed": 6}, [])


def test_no_probe_is_made_where_holding_would_cancel_the_start():
    assert set(adaptive(SYNC, max_held=0).states(*range(20))) == {"completed"}


def test_a_probes_release_does_not_wait_behind_an_import():
    driver = adaptive(SYNC, flow("notify", id="bulk", trigger=None), breaker={"paced": 1, "window": "1h"})
    driver.command("workflow.start", workflow="bulk", subjects=["a", "b", "c"])
    driver.states(*range(6))
    assert len(driver.ping(6).steps) == 2


@pytest.mark.parametrize("seed", range(5))
def test_a_person_may_chat_for_hours(seed):
    said = play(adaptive(ASSISTANT), uneven(MINUTE, 0.7, seed), line, to="ai_reply", most=400)
    assert said.states == ["completed"] * 400


def test_a_person_with_a_habit_is_not_suspected_for_a_hundred_turns():
    chance = random.Random(1)
    said = play(adaptive(ASSISTANT), lambda: chance.uniform(30, 90), line, to="ai_reply", most=120)
    assert said.states == ["completed"] * 120


def test_a_person_may_chat_in_comments_on_one_record():
    def comment(n):
        return {"type": "comment.added", "source": "user:ann", "data": {"text": f"note{n}"}}

    driver = adaptive(flow("ai_reply", trigger="comment.added"))
    assert play(driver, uneven(MINUTE, 0.6), comment, to="ai_reply", most=80).states == ["completed"] * 80


def test_an_assistant_that_varies_its_pace_is_told_by_its_stamina():
    said = play(adaptive(ASSISTANT), uneven(MINUTE, 0.35), line, to="ai_reply")
    assert said.notices == ["loop"] and len(said.steps) <= 140


def test_the_same_words_each_time_are_a_machines():
    said = play(adaptive(ASSISTANT), uneven(MINUTE, 0.35), lambda n: line(n, f"Your case is number {n}"), to="ai_reply")
    assert said.notices == ["loop"] and len(said.steps) <= 25


def test_a_person_who_repeats_a_sentence_and_then_says_more_is_no_loop():
    laps = iter([9, 10, 11, 10, 9, 10, 12, 15, 8, 40, 3, 20])
    again = "I want to talk to someone"
    said = play(adaptive(ASSISTANT), laps.__next__, lambda n: line(n, again * (n < 7)), to="ai_reply", most=12)
    assert "held/loop_probe" in said.states and said.tally == {"completed": 12}


def test_a_person_may_keep_saying_next():
    said = play(adaptive(ASSISTANT), uneven(6, 0.35), lambda n: line(n, "next"), to="ai_reply", most=20)
    assert said.states == ["completed"] * 20


def test_a_person_who_was_taken_for_a_robot_is_freed_by_writing_again():
    driver = adaptive(ASSISTANT)
    assert play(driver, lambda: 10, line, to="ai_reply").notices == ["loop"]
    for n, gap in enumerate((60, 10, 60)):
        driver.send(at=driver.now + gap, **line(n, f"hello{'?' * n}"))
    assert driver.said.tally.keys() == {"completed"}


def test_a_robot_with_a_new_address_each_time_is_found_among_new_customers():
    customers = [(70 * n + 5, ticket(f"k{n}", "kim", f"Help me with {'ab' * n} now")) for n in range(90)]
    said = play(adaptive(ACK), lambda: MINUTE, lambda n: ticket(n, party=f"bounce-{n}"), others=customers)
    assert said.tally == {"completed": 90 + 8, "held/loop": 1}


def test_a_loop_ends_where_only_one_of_several_replies_is_answered():
    answers_one = flow({"do": "branch", "if": {"n": 0}, "then": [{"do": "webhook", "url": "/"}]})
    said = play(adaptive(answers_one), lambda: HOUR, lambda n: {"data": {"n": n % 3}}, replies=3, to="webhook")
    assert said.notices == ["loop"] and len(said.steps) <= 15


def test_a_few_starts_and_then_a_burst_are_not_taken_for_growth():
    times = [0, *(HOUR + 700 * n for n in range(6)), *(3 * HOUR + gap for gap in accumulate([1, 9, 2, 30, 1] * 9))]
    driver = adaptive(SYNC)
    driver.states(*times)
    assert not [entry for entry in driver.said.entries if "drew several" in str(entry["detail"])]
