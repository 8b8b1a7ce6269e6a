"""What an event must hold, which workflows it starts, and whose time counts."""

import orjson
import pytest

from tests.support.engine import DAY, HOUR, MS, START, Driver, flow, say, stamp, wait, without_windows
from tests.support.rules import on

EVENT = {"id": "e1", "workspace": "acme", "type": "ping", "source": "contact:kim", "subject": "r"}
EPOCH = int(START.timestamp())


def test_the_three_forms_of_an_event_give_the_same_outputs():
    def outputs(value, headers=()):
        return Driver(flow(say("{{ name }}"))).raw(orjson.dumps(value), headers=headers)

    data, full = {"name": "Zoë"}, EVENT | {"specversion": "1.0"}
    plain = outputs(EVENT | {"data": data, "traceparent": "ignored"})
    assert plain.texts == ["Zoë"]
    assert outputs(full | {"data": data}, [("content-type", b"application/cloudevents+json")]) == plain
    assert outputs(full | {"data": data, "data_base64": None}) == plain
    assert outputs(data, [(f"ce_{name}", value.encode()) for name, value in full.items()]) == plain


@pytest.mark.parametrize("name", EVENT)
def test_a_missing_attribute_is_named(name):
    letter = Driver().raw(orjson.dumps({key: value for key, value in EVENT.items() if key != name})).dead_letter
    assert letter["reason"] == "missing_attribute"
    assert f"`{name}`" in letter["detail"]


def test_the_conversation_stands_in_for_a_missing_subject():
    acme = Driver(flow("notify"))
    assert acme.ping(subject=None, conversation="c1").records == ["c1"]
    assert acme.ping(subject="r", conversation="c2").records == ["r"]


def test_a_whole_number_is_read_as_its_text():
    acme = Driver()
    acme.install("7", flow({"do": "notify", "id": 3}, id=5))
    step = acme.ping(id=1, workspace=7, subject=42, conversation=8, party=9).step
    assert [step[name] for name in ("workspace", "subject", "conversation", "party")] == ["7", "42", "8", "9"]
    assert [step["data"][name] for name in ("event", "workflow", "step")] == ["1", "5", "3"]
    assert acme.ping(id="1", workspace="7").state == "skipped/duplicate"


@pytest.mark.parametrize(
    ("attribute", "reason"),
    [
        ({"id": 1.5}, "bad_attribute"),
        ({"subject": True}, "bad_attribute"),
        ({"data": [1]}, "bad_attribute"),
        ({"priority": "high"}, "bad_attribute"),
        ({"time": "yesterday"}, "bad_time"),
        ({"time": "2026-01-05T09:00:00"}, "bad_time"),
    ],
)
def test_an_unusable_attribute_makes_a_dead_letter_and_the_next_event_runs(attribute, reason):
    acme = Driver(flow("notify"))
    assert acme.ping(**attribute).dead_letter["reason"] == reason
    assert acme.ping().state == "completed"


@pytest.mark.parametrize("time", ["2026-01-05T09:00:00Z", "2026-01-05T10:00:00.000+01:00", EPOCH, EPOCH * 1000])
def test_each_way_to_write_a_time_means_the_same_moment(time):
    acme = Driver(flow("notify", trigger={"event": "ping", "throttle": "1s"}))
    acme.ping(time=stamp(0))
    assert acme.ping(HOUR, time=time).state == "canceled/throttle"


def test_workflows_start_in_order_of_id_and_each_meets_the_guards_alone():
    acme = Driver(flow(say("b"), id="b", guards={"dedup": "off"}), flow(say("a"), id="a"), flow(say("B"), id="B"))
    assert acme.ping().texts == ["B", "a", "b"]
    assert acme.ping(1).by_workflow == {"B": "skipped/dedup", "a": "skipped/dedup", "b": "completed"}


def test_a_workflow_starts_once_by_the_first_trigger_that_matches():
    acme = without_windows(flow("notify", triggers=[on("ping", kind="a") | {"throttle": "1h"}, on("ping")]))
    assert acme.states(0, 1, data={"kind": "a"}) == ["completed", "canceled/throttle"]
    assert acme.ping(2, data={"kind": "b"}).state == "completed"


@pytest.mark.parametrize(
    "workflow",
    [
        flow("notify", trigger="Tag.added"),
        flow("notify", trigger="tag"),
        flow("notify", trigger="tag.*"),
        flow("notify", trigger=on("tag.added", tag="other")),
        flow("notify", trigger="tag.added", status="draft"),
        flow("notify", trigger=None),
    ],
)
def test_no_match_leaves_no_entry(workflow):
    assert Driver(workflow).send("tag.added", data={"tag": "vip"}) == []


def test_nothing_crosses_between_workspaces():
    acme = Driver(flow("notify"))
    acme.install("other", flow("notify"))
    cause = acme.ping(id="same").step["cause"]
    entry = acme.ping(id="same", workspace="other", cause=cause).entry
    assert (entry["status"], entry["depth"]) == ("completed", 1)
    assert acme.ping(workspace="unknown") == []


def test_a_producers_clock_opens_no_window_and_ends_no_wait():
    acme = Driver(flow(wait("1h"), "notify"))
    acme.ping(0, time=stamp(-DAY))
    assert acme.ping(1, time=stamp(DAY)).states == ["skipped/dedup"]


def test_a_late_event_waits_from_the_clock_and_not_from_its_own_arrival():
    acme = Driver(flow(wait(60), "notify"))
    acme.send("other", 100)
    acme.ping(10)
    assert acme.until(HOUR).times == [160]


def test_due_timers_fire_before_the_input_each_at_its_own_time_and_equals_as_they_were_set():
    acme = Driver(
        flow(wait(50), "notify", id="slow"),
        flow(wait(20), "notify", id="quick", trigger="soon"),
        flow("notify", id="prompt", trigger="now"),
    )
    acme.pings("ba", 0)
    acme.send("soon", 10, subject="c")
    acme.send("soon", 30 - MS, subject="d")
    acme.send("soon", 30, subject="e")
    said = acme.send("now", 50, subject="f")
    assert list(zip(said.records, said.times, strict=True)) == [("d", 49.999), *((each, 50) for each in "baef")]


def test_a_timer_that_is_set_by_a_timer_also_fires_at_its_own_time():
    acme = Driver(flow(wait(60), "notify", wait(60), "notify"))
    acme.ping()
    assert acme.send("other", DAY).times == [60, 120]


def test_an_input_that_overtakes_regular_work_acts_at_the_clock_as_it_stands():
    acme = Driver(flow(say("first"), wait(60), say("second")))
    acme.ping(10)
    assert acme.command("workflow.start", HOUR, overtakes=True, workflow="w", subject="a").times == [10]
    assert acme.ping(HOUR, lane="low", overtakes=True, subject="b").times == [10]
    assert acme.ping(20, subject="c").times == [20]
