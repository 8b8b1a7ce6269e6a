"""A preset is only a set of defaults: windows, chains, echo and auto-replies under `adaptive`."""

import pytest

from tests.support.engine import DAY, MINUTE, Driver, flow, lineage, refusal, say, spawn, wait
from tests.support.robots import adaptive
from tests.support.rules import hand_off, on_tag, tag

NOTE = {"do": "notify", "text": "{{ n }}"}
WINDOWS = [{"dedup": "60s"}, {"cooldown": "60s"}, {"burst": {"limit": 1, "window": "60s"}}]


def chain(driver, step, report, most=40):
    """Reports each step with its lineage, until none follows."""
    for n in range(most):
        said = driver.send(**report(n, step), **lineage(step))
        if not said.steps:
            return said
        step = said.step
    raise AssertionError("the chain never ends")


def test_no_window_is_on_until_it_is_set():
    assert adaptive(flow(NOTE)).states(0, 1, 3, 4, conversation="c") == ["completed"] * 4
    assert adaptive(flow(NOTE), dedup=True).states(0, 59, 60) == ["completed", "skipped/dedup", "completed"]


def test_each_guard_can_be_had_under_the_classic_preset():
    assert Driver(flow(say("Hi")), old_news=True).ping(time=0).state == "held/old_news"


@pytest.mark.parametrize(
    ("guards", "advice"),
    [
        ({"preset": "adaptive"}, "set it in `policy`"),
        ({"frequency_cap": {"email": "on"}}, "has no default"),
        ({"frequency_cap": {"email": {"limit": 2}}}, "`window` is missing"),
        ({"auto_reply": "some"}, "`answering`"),
    ],
)
def test_a_wrong_setting_is_refused_with_advice(guards, advice):
    assert advice in refusal(flow(NOTE, guards=guards))


@pytest.mark.parametrize("window", WINDOWS, ids=str)
def test_the_latest_start_runs_when_the_window_ends(window):
    driver = adaptive(flow(NOTE), in_window="latest", **window)
    for n in range(3):
        driver.ping(10 * n, conversation="c", data={"n": n})
    driver.until(DAY)
    assert (driver.said.texts, driver.said.times) == ([0, 2], [0, 60])
    assert driver.said.tally == {"completed": 2, f"skipped/{next(iter(window))}": 1}


@pytest.mark.parametrize("window", WINDOWS, ids=str)
@pytest.mark.parametrize(("preset", "state"), [("adaptive", "waiting"), ("classic", "skipped")])
def test_a_canceled_execution_gives_its_window_back(window, preset, state):
    workflow = flow(wait("1d"), NOTE, cancel_on=[{"event": "reopened"}])
    driver = Driver(workflow, preset=preset, **dict.fromkeys(("dedup", "cooldown", "burst"), False) | window)
    driver.ping(conversation="c")
    driver.send("reopened", 10)
    assert driver.ping(20, conversation="c").entry["status"] == state


def test_a_stop_step_keeps_the_window():
    assert adaptive(flow("stop"), dedup="60s").states(0, 1) == ["canceled/stopped", "skipped/dedup"]


def test_a_start_that_passes_replaces_the_one_that_waited():
    driver = adaptive(flow(wait("1d"), NOTE), dedup="60s", in_window="latest")
    first = driver.ping(data={"n": 0}).entry["execution"]
    driver.ping(10, data={"n": 1})
    driver.command("execution.cancel", execution=first)
    driver.ping(20, data={"n": 2})
    assert driver.until(2 * DAY).texts == [2]


def test_ten_different_rules_in_a_row_are_no_loop():
    driver = adaptive(*(flow(tag(n + 1), id=f"w{n}", trigger=on_tag(n)) for n in range(10)))
    first = driver.send("tag.added", data={"tag": 0}).step
    chain(driver, first, lambda n, step: {"type": "tag.added", "data": step["data"]["params"]})
    assert (driver.said.tally, driver.said.notices) == ({"completed": 10}, [])


@pytest.mark.parametrize(
    ("policy", "reason", "ran"),
    [({}, "recursion", 3), ({"max_depth": 2}, "depth", 2), ({"cascade_budget": 1}, "cascade_budget", 2)],
)
def test_a_rule_that_recurses_on_new_records_is_held_and_told_of(policy, reason, ran):
    driver = adaptive(flow("create_record", trigger="record.created"), self_trigger=False, **policy)
    last = chain(driver, driver.send("record.created").step, lambda n, _: {"type": "record.created", "subject": n})
    assert (len(driver.said.steps), last.state, last.notices) == (ran, f"held/{reason}", [reason])
    action = last.data("notification.")[0]["action"]
    assert driver.command(action["type"], **action["data"]).state == "completed"


@pytest.mark.parametrize(
    ("report", "state"),
    [
        ({"data": {"kind": "copy", "id": 7}}, "skipped/self_trigger"),
        ({"data": {"kind": "order"}}, "completed"),
        ({"data": {"kind": "copy"}, "source": "contact"}, "completed"),
        ({"data": {"kind": "copy"}, "source": "user"}, "completed"),
        ({"data": {"kind": "copy"}, "at": 61 * MINUTE}, "completed"),
    ],
)
def test_echo_recognises_a_record_that_a_step_created(report, state):
    driver = adaptive(flow({"do": "create_record", "kind": "copy"}, trigger="record.created"))
    driver.send("record.created")
    assert driver.send("record.created", subject="new", **report).state == state


def test_an_auto_reply_stops_only_the_workflows_that_would_answer():
    driver = adaptive(
        flow(tag("seen"), id="files"),
        flow(spawn("files"), id="has it filed"),
        flow(tag("seen"), say("Hi"), id="answers"),
        flow(hand_off("answers"), id="has it answered"),
    )
    ran = {id for id, state in driver.ping(data={"auto_reply": True}).by_workflow.items() if state == "completed"}
    assert ran == {"files", "has it filed"}
