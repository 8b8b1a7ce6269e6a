"""Action steps, `branch` and `stop`, and what publishing asks of any step."""

import pytest

from tests.support.engine import Driver, ask, branch, flow, go, jump, refusal, say, wait
from tests.support.rules import tag, write

NEEDS = [
    say("hi"),
    ask(),
    {"do": "webhook", "url": "https://example.com"},
    write("stage", None),
    tag("vip"),
    {"do": "remove_tag", "tag": "vip"},
    {"do": "custom", "name": "score"},
    {"do": "goal", "event": "paid"},
    {"do": "branch", "if": {}, "then": []},
    {"do": "wait", "for": 1},
    {"do": "start_workflow", "workflow": "other"},
    {"do": "trigger_workflow", "workflow": "other"},
]


def test_a_default_id_counts_the_steps_of_its_kind_in_written_order():
    arms = branch({"never": True}, [say("2")], [say("3", id="named"), branch({}, [say("4")])])
    logged = Driver(flow(say("1"), arms, "notify", say("5"))).ping().logged
    ids = ["send_message-1", "branch-1", "named", "branch-2", "send_message-4", "notify-1", "send_message-5"]
    assert [step["id"] for step in logged] == ids


@pytest.mark.parametrize(("step", "key"), [(step, key) for step in NEEDS for key in step if key != "do"], ids=str)
def test_a_step_is_refused_by_name_without_what_it_needs(step, key):
    assert refusal(flow(step)) is None
    why = refusal(flow({name: value for name, value in step.items() if name != key} | {"id": "lacking"}))
    assert "`lacking`" in why
    assert key in why


@pytest.mark.parametrize(
    "steps",
    [
        [say("a", id="bad"), branch({}, [say("b", id="bad")])],
        [jump("nowhere", id="bad")],
        [wait(60), go("nowhere", id="bad")],
        [{"id": "bad", "do": "wait", "until": "09:00", "timezone": "Mars/Olympus"}],
        [{"id": "bad", "do": "wait", "until": "25:00"}],
        [{"id": "bad", "do": "wait", "until": "09:00", "for": 5}],
        [{"id": "bad", "do": "stop", "because": "no further parameters here"}],
    ],
)
def test_a_definition_that_cannot_work_is_refused_and_the_running_version_stays(steps):
    acme = Driver(flow(say("old")))
    [answer] = acme.publish(flow(*steps)).data("")
    assert answer["reason"] == "invalid_definition"
    assert "`bad`" in answer["detail"]
    assert acme.ping().texts == ["old"]


@pytest.mark.parametrize(
    ("step", "sender"),
    [(say("hi"), "system"), (ask(), "system"), ({"do": "send_email"}, "system"), ({"do": "ai_reply"}, "ai")],
)
def test_nothing_that_is_sent_can_pass_for_the_customers(step, sender):
    sent = Driver(flow(step | {"sender": "contact", "source": "contact"})).ping(conversation="c").step
    assert (sent["type"], sent["source"], sent["data"]["sender"]) == (f"step.{step['do']}", "automation:w", sender)


def test_the_host_gets_the_further_parameters_but_not_the_engines_own():
    step = ask("Size?", id="q", save_as="size", timeout="1h", choices=["S", "L"])
    assert Driver(flow(step)).ping(conversation="c").step["data"]["params"] == {"text": "Size?", "choices": ["S", "L"]}


def test_subject_aims_one_step_at_another_record():
    said = Driver(flow(tag("a", subject="company:{{ id }}"), tag("b", subject="{{ id }}"), tag("c"))).ping(
        data={"id": 7}
    )
    assert said.records == ["company:7", "7", "r"]
    assert [step["key"] for step in said.steps] == ["acme/company:7", "acme/7", "acme/r"]
    assert said.of("execution.")[0]["subject"] == "r"


@pytest.mark.parametrize("data", [{}, {"id": {"a": 1}}, {"id": "x" * 257}])
def test_a_subject_that_comes_out_as_no_id_fails_the_execution(data):
    said = Driver(flow(tag("a", subject="{{ id }}"), "notify")).ping(data=data)
    assert (said.state, said.steps) == ("failed/bad_subject", [])


@pytest.mark.parametrize(("n", "texts"), [(0, ["after"]), (1, ["one", "inner", "after"]), (2, ["inner", "after"])])
def test_a_branch_runs_one_list_and_then_the_step_after_it(n, texts):
    inner = {"do": "branch", "if": {"n": 1}, "then": [wait(60), say("one")]}
    acme = Driver(flow(branch({"n": {"gt": 0}}, [inner, say("inner")]), say("after")))
    acme.ping(data={"n": n})
    acme.until(60)
    assert acme.said.texts == texts


def test_stop_ends_the_whole_execution_and_what_was_emitted_stands():
    said = Driver(flow(say("sent"), branch({}, [{"do": "stop"}]), say("never"))).ping()
    assert (said.state, said.texts, said.entry["timeline"]) == ("canceled/stopped", ["sent"], True)
