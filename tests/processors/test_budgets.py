"""What one event may cost, and how a costly workspace makes way for its neighbours."""

import pytest

from flowbrake.processors.commands import publishing
from flowbrake.processors.model.limits import INPUT_BYTES, KIB, MIB, TURN_BYTES
from tests.support.engine import Said, ask, branch, flow, goal, say, spawn, wait, without_windows
from tests.support.rules import on

pytestmark = pytest.mark.timeout(60)

COSTLY = {"any": [{"items": {"contains": f"x{n}"}} for n in range(10_000)]}
LONG = {"items": [0] * 200_000}
BODY = {"body": "x" * 500_000}
HOOK = {"do": "webhook", "url": "https://example.com", "body": "{{ body }}"}
NO_LIMITS = {"hourly_caps": False, "breaker": False}


def told(said):
    return [notice["workflow"] for notice in said.data("notification.over_budget")]


@pytest.mark.parametrize(
    "workflow",
    [
        flow("notify", trigger=on("ping", **COSTLY)),
        flow("notify", trigger=on("ping", **COSTLY) | {"intercept": True}),
        flow("notify", conditions=COSTLY),
        flow(branch(COSTLY, [say("yes")], [say("no")])),
        flow(wait("1h"), branch({"not": COSTLY}, [say("yes")])),
        flow(goal("ping", where=COSTLY), "notify", trigger="begin"),
        flow(wait("1h"), "notify", trigger="begin", cancel_on=[on("ping", **COSTLY)]),
    ],
    ids=["trigger", "intercepting trigger", "conditions", "branch", "behind a wait", "goal", "cancel_on"],
)
def test_a_costly_condition_fails_its_own_execution_and_no_other(workflow):
    honest = flow(say("fine"), id="z", trigger=on("ping", items={"contains": 0}))
    acme = without_windows(workflow, honest)
    acme.send("begin")
    acme.ping(data=LONG)
    acme.until(7200)
    assert acme.said.by_workflow == {"w": "failed/over_budget", "z": "completed"}
    assert (acme.said.texts, told(acme.said)) == (["fine"], ["w"])


def test_an_execution_does_not_pay_for_the_cancel_on_of_workflows_with_nothing_on_its_record():
    leaving = on("mail", any=[{"text": {"contains": f"stop{n}."}} for n in range(20)])
    drips = [flow(wait("1h"), id=f"w{n:02}", trigger=f"begin{n}", cancel_on=[leaving]) for n in range(100)]
    acme, text = without_windows(*drips), "lorem ipsum " * 10_000
    acme.send("begin99")
    assert acme.send("mail", data={"text": text}) == []
    assert acme.send("mail", data={"text": text + "stop19."}).state == "canceled/cancel_on"


def test_the_same_rule_runs_on_an_ordinary_event():
    acme = without_windows(flow("notify", conditions=COSTLY))
    assert acme.ping(data={"items": ["a"] * 50 + ["x9999"]}).state == "completed"


def test_a_thousand_keywords_may_be_sought_in_a_long_mail():
    spam = {"any": [{"text": {"contains": f"word{n}."}} for n in range(1000)]}
    acme = without_windows(flow("notify", trigger=on("ping", **spam)))
    assert acme.ping(data={"text": "lorem ipsum " * 10_000}) == []
    assert acme.ping(data={"text": "lorem ipsum " * 10_000 + "word999."}).state == "completed"


def test_a_loop_of_plain_comparisons_is_bounded_too():
    plain = {"any": [{"n": n} for n in range(30_000)]}
    laps = [branch(plain, [], id="test"), *({"do": "jump_to", "step": "test"} for _ in range(20))]
    assert without_windows(flow(*laps), max_steps=False).ping().state == "failed/over_budget"


@pytest.mark.parametrize("step", [HOOK, spawn("child")], ids=["in steps", "in children"])
def test_an_execution_may_copy_so_much_of_its_event_without_a_wait(step):
    fits = TURN_BYTES // 500_100
    child = flow("notify", id="child", trigger=None)
    for steps, state in [
        ([step] * fits + [wait("1h")] + [step] * fits, "completed"),
        ([step] * (fits + 1), "failed/over_budget"),
    ]:
        acme = without_windows(flow(*steps), child, **NO_LIMITS)
        acme.ping(data=BODY)
        acme.until(7200)
        assert acme.said.by_workflow["w"] == state


def test_one_event_is_sliced_and_bounded_over_all_its_workflows():
    acme = without_windows(*(flow(*[HOOK] * 30, id=f"w{n:02}") for n in range(20)), **NO_LIMITS)
    sizes = [len(acme.ping(data=BODY, finish=False).steps)]
    while acme.engine.has_work:
        acme.said[:] = [output for output in acme.said if not output["type"].startswith("step.")]
        sizes.append(len(acme.slice().steps))
    assert max(sizes) == 30
    assert INPUT_BYTES <= sum(sizes) * 500 * KIB <= INPUT_BYTES + 2 * TURN_BYTES
    assert acme.said.tally == {"completed": 9, "failed/over_budget": 11}
    assert told(acme.said) == ["w09"]


def test_a_sliced_event_does_what_one_pass_would_across_restarts():
    count = 400
    waiter = flow(goal("ping"), say("woken"), goal("ping"), say("woken twice"), id="a", trigger="begin")
    acme = without_windows(waiter, *(flow(say("started"), id=f"w{n:03}") for n in range(count)), **NO_LIMITS)
    for _ in range(count):
        acme.send("begin")
    slices = [acme.ping(id="once", finish=False), acme.ping(id="once", finish=False)]
    while acme.engine.has_work:
        acme.reopen()
        slices.append(acme.slice())
    said = Said(output for outputs in slices for output in outputs)
    assert max(len(outputs.steps) for outputs in slices) < count
    assert said.texts == ["woken"] * count + ["started"] * count
    assert said.states.count("skipped/duplicate") == count
    assert len({step["cascade"] for step in said.data("step.")[count:]}) == 1


def test_a_costly_workspace_waits_while_its_neighbour_goes_on():
    acme = without_windows(flow("notify", conditions={"items": {"contains": 1}}))
    acme.install("next door", flow(say("hello")))
    first, *others = [acme.ping(id=f"big{n}", data=LONG, finish=False) for n in range(4)]
    assert (first.states, others) == (["skipped/conditions"], [[], [], []])
    assert acme.ping(workspace="next door", finish=False).texts == ["hello"]
    acme.reopen()
    assert [entry["event"] for entry in acme.until(0).entries] == ["big1", "big2", "big3"]
    assert acme.ping(finish=False).state == "skipped/conditions"


def test_how_far_a_backlog_is_behind_falls_as_it_is_worked_off():
    acme = without_windows(flow("notify", conditions={"items": {"contains": 1}}), flow(wait("1h"), id="z"))
    for at in (0, 10, 20, 30):
        acme.ping(at, data=LONG, finish=False)
    behind = [acme.engine.furthest_behind]
    while acme.engine.has_work:
        acme.slice()
        behind.append(acme.engine.furthest_behind)
    assert list(dict.fromkeys(behind)) == [30_000, 20_000, 10_000, 0]
    acme.engine.tick(acme.engine.next_due + 5000)
    assert acme.engine.furthest_behind == 5000


def cost_of(acme, type, **attributes):
    before = acme.engine.spent
    said = acme.send(type, **attributes)
    return acme.engine.spent - before, said


def test_an_event_reads_no_crowd_of_goals_that_it_does_not_wake():
    closed = flow(goal("changed", where={"status": "closed"}), say("closed"), id="a")
    paid = flow(goal("paid"), say("paid"), id="b")
    acme, costs = without_windows(closed, paid, **NO_LIMITS), []
    for count in (20, 280):
        acme.pings("r" * count)
        costs.append(cost_of(acme, "changed", data={"status": "open"})[0])
    assert costs[0] == costs[1]
    began = [entry["execution"] for entry in acme.said.entries if entry["workflow"] == "a"]
    assert [entry["execution"] for entry in acme.send("changed", data={"status": "closed"}).entries] == began
    assert acme.send("paid").texts == ["paid"] * 300


def test_waking_a_crowd_of_each_of_many_workflows_costs_in_proportion():
    def cost(count):
        acme = without_windows(*(flow(goal("paid"), id=f"w{n:03}") for n in range(count)), **NO_LIMITS)
        acme.pings("rr")
        began = [entry["execution"] for entry in acme.said.entries]
        units, said = cost_of(acme, "paid")
        assert [entry["execution"] for entry in said.entries] == began
        return units

    assert cost(600) < 30 * cost(60)


def test_a_crowd_is_tested_by_each_one_s_answers_and_by_the_goal_as_it_is_now():
    def asking(where):
        return flow(ask(save_as="size"), goal("stocked", where=where, id="wait"), say("{{ size }}"))

    acme = without_windows(asking({"shop": 1}), **NO_LIMITS, ping_pong=False)
    for n in range(40):
        acme.ping(conversation="c")
        acme.send("message.received", conversation="c", source="contact", data={"text": "SL"[n % 2]})
    assert acme.send("stocked", data={"size": "S"}) == []
    acme.publish(asking({"size": "L"}))
    assert acme.send("stocked", data={"size": "S"}).texts == ["L"] * 20


@pytest.mark.parametrize(
    ("value", "is_in"),
    [
        ("u7", True),
        ("u", False),
        ("zz", False),
        (7.0, True),
        (8, False),
        (1, False),
        (True, True),
        ([1], True),
        (0, True),
        (False, False),
        ([True], False),
        (None, True),
        ("7", False),
    ],
)
def test_a_long_list_is_searched_as_a_short_one_is(value, is_in):
    listed = [*(f"u{n}" for n in range(100)), 7, 0, 2.5, True, None, [1]]
    state = without_windows(flow("notify", conditions={"v": {"in": listed}})).ping(data={"v": value}).state
    assert state == ("completed" if is_in else "skipped/conditions")


def test_long_lists_cost_no_more_than_short_ones():
    def cost(length):
        where = {"to": {"in": [f"{n}@example.com" for n in range(length)]}}
        acme = without_windows(flow("notify", trigger=on("ping", **where)))
        return cost_of(acme, "ping", data={"to": "1@example.com"})[0]

    assert cost(25_000) == cost(2)


def test_a_workspace_s_definitions_are_bounded_and_may_always_shrink(monkeypatch):
    monkeypatch.setattr(publishing, "MAX_DEFINITION_MEMORY", MIB)
    acme, text = without_windows(), "x" * 150_000
    answers = [acme.publish(flow(say(text), id=f"w{n}")).answer for n in range(4)]
    assert answers == ["accepted"] * 3 + ["workspace_too_large"]
    acme.install("acme", flow(say(text), id="from a file"), flow(say(text), id="and another"))
    assert acme.publish(flow(say(text[1:]), id="w0")).answer == "accepted"
    assert acme.publish(flow(say(text + "x"), id="w1")).answer == "workspace_too_large"
