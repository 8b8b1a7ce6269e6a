"""The guards that go by what a step would do: tug of war, repeats, old news and the frequency cap."""

import pytest

from tests.support.engine import DAY, HOUR, MINUTE, Driver, ask, flow, go, lineage, say, spawn, stamp, wait
from tests.support.robots import adaptive
from tests.support.rules import on_tag, tag, write

PUT_BACK = flow(write("owner", "ann"), trigger="field.changed")
TAKEN = {"field": "owner", "old": "ann", "new": "bob"}
UNEVEN_DAYS = [day * DAY for day in (0, 20, 21, 60, 63, 150)]


def test_a_tug_of_war_is_held_after_four_writes_though_laps_are_weeks_apart():
    driver = adaptive(PUT_BACK)
    states = driver.states(*UNEVEN_DAYS, type="field.changed", data=TAKEN)
    assert states == ["completed"] * 4 + ["held/tug_of_war"] * 2
    notice = driver.said.data("notification.tug_of_war")[0]
    assert notice["action"]["data"] == {"workflow": "w", "subject": "r", "reason": "tug_of_war"}
    assert driver.command("held.release", subject="r").state == "completed"
    assert driver.send("field.changed", data=TAKEN | {"new": "cy"}).state == "completed"


def test_a_tug_of_war_is_held_where_the_host_gives_no_old_value():
    times = [day * DAY for day in (0, 3, 7, 20, 22)]
    states = adaptive(PUT_BACK).states(*times, type="field.changed", data={"field": "owner", "new": "bob"})
    assert states[-1] == "held/tug_of_war"


def test_a_tug_over_a_tag_is_held():
    driver = adaptive(flow(tag("vip"), trigger="tag.removed"))
    assert driver.states(*UNEVEN_DAYS, type="tag.removed", data={"tag": "vip"})[-1] == "held/tug_of_war"


@pytest.mark.parametrize(
    ("workflow", "events"),
    [
        (PUT_BACK, [{"source": "user:bob", "data": TAKEN}] * 6),
        (PUT_BACK, [{"source": "contact", "data": TAKEN}] * 6),
        (PUT_BACK, [{"data": {"field": "stage", "new": "won"}}] * 6),
        (PUT_BACK, [{"data": {"field": "owner", "old": "cy", "new": "bob"}}] * 6),  # a first sight lasts a day
        (
            flow(write("owner", "{{ new }}!"), trigger="field.changed"),
            [{"data": {"field": "owner", "old": f"{n}!", "new": n}} for n in range(6)],
        ),
    ],
    ids=["a user", "a customer", "another field", "not ours before", "another value each time"],
)
def test_this_is_no_tug_of_war(workflow, events):
    driver = adaptive(workflow, loop=False)
    states = [driver.send("field.changed", 2 * n * DAY, **event).state for n, event in enumerate(events)]
    assert states == ["completed"] * 6


def test_a_repeat_within_a_minute_is_skipped_and_the_execution_goes_on():
    driver = adaptive(flow(say("Hi"), tag("told")))
    driver.ping()
    said = driver.ping(59)
    assert [(step["status"], step["reason"]) for step in said.logged] == [("skipped", "repeats"), ("ok", None)]
    assert said.state == "completed" and len(driver.ping(60).steps) == 2


def test_what_a_pause_has_bunched_up_is_no_repeat():
    driver = adaptive(flow(say("Hi")))
    driver.command("workflow.pause", workflow="w")
    driver.states(0, DAY, 2 * DAY, 3 * DAY)
    assert driver.command("workflow.resume", workflow="w").texts == ["Hi"] * 4


def test_a_repeated_question_ends_its_execution():
    driver = adaptive(flow(ask()))
    assert driver.states(0, 1, conversation="c") == ["waiting", "skipped/repeats"]


def test_a_fourth_in_a_day_is_held_until_they_stop_for_a_day():
    driver = adaptive(flow(say("Hi")), loop=False)
    states = driver.states(0, HOUR, 2 * HOUR, 3 * HOUR, 26 * HOUR, 51 * HOUR)
    assert states == ["completed"] * 3 + ["held/repeats"] * 2 + ["completed"]
    assert driver.said.notices == ["repeats"]


@pytest.mark.parametrize(
    "second", [{"subject": "other"}, {"data": {"n": 2}}, {"party": "lee"}], ids=["record", "content", "party"]
)
def test_any_difference_makes_it_no_repeat(second):
    driver = adaptive(flow(say("Hi")))
    driver.ping()
    assert driver.ping(1, **second).texts == ["Hi"]


def test_a_customers_own_messages_are_never_repeats():
    driver = adaptive(flow(say("Hi"), trigger="message.received"))
    driver.states(0, 1, 20, 25, 200, type="message.received", source="contact", data={"text": "hello?"})
    assert len(driver.said.steps) == 5


def test_a_customer_may_ask_for_the_same_thing_again_but_a_double_click_is_skipped():
    driver = adaptive(flow("send_email"))
    driver.states(0, 1, 100, 300, 900, 1000, source="contact")
    assert driver.said.times == [0, 100, 300, 900, 1000]


def test_one_execution_may_repeat_itself():
    driver = adaptive(flow(say("Hi", id="hi"), wait("20s"), go("hi", max_laps=5)))
    driver.ping()
    driver.until(DAY)
    assert len(driver.said.steps) == 6


def test_two_workflows_repeat_each_other_only_in_the_same_words():
    steps = {"a": say("Hi"), "b": say("Hi"), "c": "send_email", "d": "send_email"}
    said = adaptive(*(flow(step, id=id) for id, step in steps.items())).ping()
    assert [step["source"][-1] for step in said.steps] == ["a", "c", "d"]


@pytest.mark.parametrize(("age", "state"), [(2 * DAY - 1, "completed"), (2 * DAY, "held/old_news")])
def test_old_news_runs_up_to_its_first_message(age, state):
    said = adaptive(flow(tag("filed"), say("Thanks"))).ping(time=stamp(-age))
    assert said.state == state and said.steps[0]["type"] == "step.add_tag"


def test_old_news_is_told_of_once_and_goes_out_when_an_admin_says_so():
    driver = adaptive(flow(say("Thanks"), wait("1h"), say("More")))
    [notice] = driver.pings("abc", time=stamp(-9 * DAY)).data("notification.")
    assert driver.command(notice["action"]["type"], **notice["action"]["data"]).records == ["a", "b", "c"]
    assert driver.until(HOUR).texts == ["More"] * 3


def test_what_descends_from_old_news_is_as_old():
    driver = adaptive(
        flow(tag("new"), wait("3d"), spawn("child")),
        flow(say("Hi"), id="second", trigger=on_tag("new")),
        flow(say("Hi"), id="child", trigger=None),
    )
    step = driver.ping(time=stamp(-9 * DAY)).step
    assert driver.send("tag.added", 1, data={"tag": "new"}, **lineage(step)).state == "held/old_news"
    assert driver.until(3 * DAY).by_workflow["child"] == "held/old_news"


def test_a_slow_import_is_told_of_once_a_day_or_once_the_admin_has_acted():
    driver = adaptive(flow(say("Thanks")), loop=False)
    driver.states(*range(0, 20 * HOUR, HOUR), time=stamp(-9 * DAY))
    assert driver.said.notices == ["old_news"]
    driver.command("held.discard")
    assert driver.ping(time=stamp(-9 * DAY)).notices == ["old_news"]


def test_a_long_wait_makes_no_news_old():
    driver = adaptive(flow(wait("5d"), spawn("child")), flow(say("Hi"), id="child", trigger=None))
    driver.ping(time=stamp(0))
    assert driver.until(5 * DAY).texts == ["Hi"]


TWO_A_DAY = {"message": {"limit": 2, "window": "24h"}}


def campaigns(**more):
    return [flow(say(id), id=id, trigger=id, **more.get(id, {})) for id in "abcde"]


def test_a_party_gets_so_much_from_all_workflows_and_the_rest_in_turn():
    driver = Driver(*campaigns(e={"guards": {"frequency_cap": False}}), frequency_cap=TWO_A_DAY)
    for n, id in enumerate("abcde"):
        driver.send(id, n * HOUR, subject=id, party="kim")
    assert driver.send("a", party="lee").state == "completed"
    driver.until(3 * DAY)
    assert list(zip(driver.said.texts, driver.said.times, strict=True))[2:] == [
        ("e", 4 * HOUR),
        ("a", 4 * HOUR),
        ("c", DAY),
        ("d", DAY + HOUR),
    ]


def test_a_workflow_with_room_does_not_wait_behind_a_stricter_one():
    roomy = {"guards": {"frequency_cap": {"message": {"limit": 9, "window": "24h"}}}}
    driver = Driver(*campaigns(d=roomy), frequency_cap=TWO_A_DAY)
    assert [driver.send(id).state for id in "abcd"][2:] == ["held/frequency_cap", "completed"]


def test_a_step_waits_for_room_for_longer_than_hold_for():
    driver = Driver(*campaigns(), frequency_cap={"message": {"limit": 1, "window": "30d"}})
    for id in "abc":
        driver.send(id)
    assert driver.until(90 * DAY).times == [30 * DAY, 60 * DAY]


def test_with_no_party_the_record_is_the_recipient():
    driver = Driver(*campaigns(), frequency_cap=TWO_A_DAY)
    assert [driver.send(id).state for id in "abc"] == ["completed", "completed", "held/frequency_cap"]


def test_a_line_notices_within_the_hour_that_its_limit_has_gone():
    driver = Driver(*campaigns(), frequency_cap=TWO_A_DAY)
    for id in "abc":
        driver.send(id)
    driver.command("policy.set", at=MINUTE, policy={})
    assert driver.until(HOUR).texts == ["c"]
