"""`try`, and what the host reports of any step."""

import pytest

from tests.support.engine import DAY, HOUR, MINUTE, START, Driver, branch, flow, go, refusal, say, wait, without_windows
from tests.support.rules import hand_off

HOOK = {"do": "webhook", "url": "https://example.com/{{ event.subject }}"}


def attempt(action=HOOK, otherwise=None, **more):
    return {"do": "try", "action": action, **more} | ({} if otherwise is None else {"else": otherwise})


def report(driver, step, ok=True, at=None, **data):
    return driver.send("step.result", at, subject=None, data={"step": step["id"], "ok": ok, **data})


def failures(said):
    return [(each["step"], each["reason"], each["error"]) for each in said.data("result.failed")]


def test_a_result_is_saved_and_the_flow_goes_on_past_else():
    acme = Driver(flow(attempt(save_as="crm", otherwise=[say("unknown")]), say("plan {{ crm.plan }}")))
    said = acme.ping()
    assert (said.state, said.step["type"]) == ("waiting", "step.webhook")
    assert said.step["data"]["params"] == {"url": "https://example.com/r"}
    acme.reopen()
    said = report(acme, said.step, value={"plan": "gold"})
    assert (said.texts, said.state, acme.until(DAY)) == (["plan gold"], "completed", [])


def test_attempts_come_after_growing_delays_each_with_its_own_id():
    acme = Driver(flow(attempt(retries=3, backoff="10s", timeout="1m")))
    acme.ping()
    acme.until(DAY)
    steps = acme.said.steps
    assert acme.said.times == [0, 70, 150, 250]
    assert [(each["data"]["attempt"], each["data"]["first_attempt"]) for each in steps] == [
        (n, steps[0]["id"]) for n in (1, 2, 3, 4)
    ]
    assert [failure[:2] for failure in failures(acme.said)] == [(each["id"], "no_result") for each in steps]
    assert acme.said.states[-1] == "failed/no_result"


def test_an_outage_uses_up_no_attempt():
    acme = Driver(flow(attempt(retries=2), say("done")))
    acme.engine.note_real_time(round((START.timestamp() + HOUR) * 1000))
    step = acme.ping(0).step
    assert acme.until(HOUR + 4 * MINUTE) == []
    assert report(acme, step).texts == ["done"]


def test_the_delay_stops_growing_at_six_hours():
    acme = Driver(flow(attempt(retries=20, backoff="1h", timeout="1s")))
    acme.ping()
    times = acme.until(30 * DAY).times
    assert (len(times), times[-1] - times[-2]) == (20, 6 * HOUR + 1)


@pytest.mark.parametrize(
    ("otherwise", "texts", "state"),
    [(None, [], "failed/step_failed"), ([], ["on"], "completed"), ([say("else")], ["else", "on"], "completed")],
)
def test_a_final_failure_is_not_tried_again(otherwise, texts, state):
    acme = Driver(flow(attempt(retries=5, otherwise=otherwise), say("on")))
    said = report(acme, acme.ping().step, False, error="404", retry=False)
    assert (said.texts, said.state) == (texts, state)
    assert (said.logged[0]["status"], said.logged[0]["detail"]) == ("failed", "404")


def test_a_late_repeated_or_unknown_result_does_no_harm():
    acme = Driver(flow(attempt(retries=1, timeout="1m", save_as="v"), say("got {{ v }}")))
    first = acme.ping().step
    second = acme.until(71).step
    strangers = [{"id": id} for id in ("nonsense", first["id"] + "0", "0" * 36 + "-s1")]
    for step, ok in [(first, True), (first, False), *((step, True) for step in strangers), (second, "yes")]:
        assert report(acme, step, ok, value="wrong") == []
    assert report(acme, second, value="right").texts == ["got right"]
    assert report(acme, second, value="again") == []


def test_a_result_reaches_no_other_workspace():
    acme = Driver(flow(attempt(), say("on")))
    step = acme.ping().step
    acme.install("other", flow(attempt(), say("on")))
    assert acme.send("step.result", workspace="other", data={"step": step["id"], "ok": False}) == []


def test_a_failure_removes_what_an_earlier_lap_saved():
    steps = [attempt(id="ask", save_as="v", otherwise=[]), say("[{{ v }}]"), go("ask", max_laps=1)]
    acme = Driver(flow(*steps))
    said = report(acme, acme.ping().step, value=1)
    assert said.texts[0] == "[1]"
    assert said.steps[1]["data"]["attempt"] == 1
    assert report(acme, said.steps[1], False).texts == ["[]"]


def test_each_attempt_counts_against_the_caps_and_goes_on_when_released():
    acme = Driver(flow(attempt(retries=4, timeout="1s", backoff="1s")), hourly_caps={"webhook": 2})
    acme.ping()
    acme.until(HOUR)
    assert (len(acme.said.steps), acme.said.states[-1]) == (2, "held/rate_cap")
    assert acme.command("workflow.resume", workflow="w").step["data"]["attempt"] == 3


def test_a_result_that_comes_while_the_workflow_is_paused_is_kept():
    acme = Driver(flow(attempt(retries=1, save_as="v"), say("{{ v }}")))
    step = acme.ping().step
    acme.command("workflow.pause", workflow="w")
    assert report(acme, step, value="kept").state == "held/paused"
    assert acme.command("workflow.resume", HOUR, workflow="w").texts == ["kept"]


def test_a_retry_is_no_repeat_but_the_same_words_for_another_start_are():
    mail = attempt({"do": "send_email", "text": "hi"}, retries=5, timeout="1s", backoff="1s", otherwise=[])
    acme = Driver(flow(mail, "log_activity"), preset="adaptive")
    acme.ping()
    assert [step["type"] for step in acme.ping().steps] == ["step.log_activity"]
    assert len(acme.until(HOUR).of("step.send_email")) == 5


@pytest.mark.parametrize(("failed", "sent"), [(True, 2), (False, 1)])
def test_words_that_surely_never_arrived_are_no_repeat(failed, sent):
    acme = Driver(flow(attempt({"do": "send_email"}, timeout="10s")), preset="adaptive")
    step = acme.ping().step
    if failed:
        report(acme, step, False)
    acme.ping(30)
    assert len(acme.said.steps) == sent


def test_a_result_with_no_tag_does_not_start_its_own_workflow():
    acme = without_windows(flow(HOOK) | {"triggers": [{"event": "ping"}, {"event": "step.result"}]})
    assert report(acme, acme.ping().step, False).state == "skipped/self_trigger"


def test_the_admin_is_told_of_a_weekly_try_that_keeps_failing():
    acme = Driver(flow(attempt(), trigger={"schedule": "@weekly"}))
    assert acme.until(9 * 7 * DAY).notices == ["steps_failing"]


def test_it_works_in_a_branch_and_a_hand_off():
    inner = flow(branch({"n": 1}, [attempt(otherwise=[attempt(save_as="v")])]), id="inner", trigger=None)
    acme = Driver(flow(hand_off("inner"), say("{{ v }}")), inner)
    second = report(acme, acme.ping(data={"n": 1}).step, False).step
    assert report(acme, second, value="deep").texts == ["deep"]


def test_its_action_takes_no_default_id_from_a_plain_step():
    acme = Driver(flow(attempt(), HOOK))
    first = acme.ping().step
    assert [first["data"]["step"], report(acme, first).step["data"]["step"]] == ["try-1", "webhook-1"]


@pytest.mark.parametrize(
    ("edited", "state"), [(attempt(id="a", retries=3), "completed"), (HOOK | {"id": "a"}, "canceled/unsafe_edit")]
)
def test_it_follows_an_edit_that_leaves_it_a_try(edited, state):
    acme = Driver(flow(attempt(id="a")))
    step = acme.ping().step
    acme.publish(flow(edited))
    report(acme, step)
    assert (len(acme.said.steps), acme.said.states[-1]) == (1, state)


def test_a_failure_of_a_plain_step_is_logged_once():
    acme = Driver(flow(HOOK | {"retries": 3}))
    step = acme.ping().step
    assert step["data"]["params"]["retries"] == 3
    assert "attempt" not in step["data"]
    [entry] = report(acme, step, False, error={"code": 500}).data("result.failed")
    assert (entry["execution"], entry["workflow"], entry["error"]) == (step["data"]["execution"], "w", '{"code":500}')
    assert report(acme, step, False) == []


@pytest.mark.parametrize("step", [HOOK, attempt(otherwise=[])], ids=["plain", "try"])
@pytest.mark.parametrize(("outcomes", "told"), [("FFFF", 0), ("FFFFF", 1), ("FFFFFFFFFFF", 1), ("FFFFoFFFF", 0)])
def test_the_admin_is_told_of_five_failures_in_a_row(step, outcomes, told):
    acme = without_windows(flow(step))
    for outcome in outcomes:
        report(acme, acme.ping().step, outcome == "o")
    assert acme.said.notices == ["steps_failing"] * told


def test_a_step_that_works_does_not_hide_one_that_never_does():
    acme = without_windows(flow("notify", HOOK))
    for _ in range(5):
        for step, ok in zip(acme.ping().steps, (True, False), strict=True):
            report(acme, step, ok)
    assert acme.said.notices == ["steps_failing"]


def test_attempts_that_a_retry_makes_good_tell_nobody():
    acme = Driver(flow(attempt(retries=1)))
    for step in acme.pings(range(10)).steps:
        report(acme, step, False)
    for step in acme.until(MINUTE).steps:
        report(acme, step)
    assert (acme.said.tally, acme.said.notices) == ({"completed": 10}, [])


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (attempt(wait("1h")), "`wait` can't be tried"),
        (attempt({"do": "ask_question", "text": "?"}), "`ask_question` can't be tried"),
        (attempt({"do": "webhok"}), "did you mean `webhook`?"),
        (attempt({"do": "webhook"}), "steps[0].action: step `try`: `url` is missing"),
        (attempt(retries=21), "20"),
        (attempt(retry=1), "did you mean `retries`?"),
        ({"do": "try"}, "`action` is missing"),
    ],
)
def test_a_wrong_try_is_refused(step, words):
    assert words in refusal(flow(step))
