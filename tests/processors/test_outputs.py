"""The shape of step executions, log entries, notifications and dead letters."""

import base64

import pytest

from tests.support.engine import DAY, KIB, Driver, flow, say, spawn, wait, without_windows
from tests.support.rules import on

TIME = "2026-01-05T09:00:12Z"


def busy_day():
    """A little of everything, with inputs that repeat."""
    workflows = flow(spawn("t"), spawn("t"), "send_email", wait(60), spawn("t"), "notify"), flow("notify", id="t")
    acme = Driver(*workflows, hourly_caps={"email": 2}, breaker={"limit": 12})
    for _ in range(2):
        acme.pings("abcde", id="same")
        acme.pings("abcde")
        acme.command("workflow.start", id="c1", workflow="w", subjects=["x", "x"])
        acme.command("workflow.resume", workflow="w")
        acme.command("breaker.reset")
        acme.raw(b"garbage")
        acme.until(acme.now + 2 * DAY)
    return acme.said


def test_ids_are_unique_and_the_same_for_the_same_input():
    said = busy_day()
    assert len({output["id"] for output in said}) == len(said) > 100
    assert busy_day() == said


def test_a_step_execution_and_its_log_entry():
    acme = Driver(flow({"id": "mail", "do": "send_email", "to": "{{ to }}"}))
    step, entry = acme.ping(12, id="e", source="user:ann", conversation="c", party="kim", data={"to": "k@example.com"})
    envelope = {"specversion": "1.0", "source": "automation:w", "workspace": "acme", "subject": "r", "time": TIME}
    envelope |= {"conversation": "c", "party": "kim"}
    shared = {name: step["data"][name] for name in ("execution", "cascade")} | {"workflow": "w", "version": 1}
    shared["event"] = "e"

    assert step.items() > (envelope | {"type": "step.send_email", "topic": "step-executions", "key": "acme/r"}).items()
    assert step["data"] == shared | {"seq": 1, "step": "mail", "sender": "system", "params": {"to": "k@example.com"}}
    assert entry.items() > (envelope | {"type": "execution.completed", "topic": "execution-log", "key": "acme"}).items()
    assert entry["data"] == shared | {
        "initiated_by": "user:ann",
        "status": "completed",
        "reason": None,
        "detail": None,
        "parent": None,
        "depth": 1,
        "timeline": True,
        "event_type": "ping",
        "trigger": 0,
        "steps": [{"id": "mail", "do": "send_email", "status": "ok", "reason": None}],
    }


def test_an_event_with_no_conversation_or_party_passes_none_on():
    assert [output.keys() & {"conversation", "party"} for output in Driver(flow("notify")).ping()] == [set(), set()]


def test_any_text_comes_out_as_it_went_in():
    odd = 'a"b\\c\n\u2028\x00🙂'
    acme = Driver()
    acme.install(odd, flow(say("{{ text }}", id=odd), id=odd))
    names = ("id", "workspace", "source", "subject", "conversation", "party")
    step, entry = acme.ping(**dict.fromkeys(names, odd), data={"text": odd})
    assert {step[name] for name in ("workspace", "subject", "conversation", "party")} == {odd}
    assert {entry["data"][name] for name in ("workflow", "event", "initiated_by")} == {odd}
    assert step["data"]["step"] == step["data"]["params"]["text"] == entry["data"]["steps"][0]["id"] == odd


def test_each_entry_has_the_steps_since_the_last_and_seq_counts_only_actions():
    acme = Driver(flow("notify", wait(60), "notify"))
    acme.ping()
    acme.until(60)
    logged = [[step["id"] for step in entry["steps"]] for entry in acme.said.entries]
    assert logged == [["notify-1", "wait-1"], ["notify-2"]]
    assert [step["seq"] for step in acme.said.data("step.")] == [1, 2]


def test_a_refused_start_has_its_own_id_and_a_detail_and_is_off_the_timeline():
    acme = Driver(flow(triggers=[on("ping"), {"event": "slow", "throttle": "1h"}]))
    entries = [acme.send(type, at).entry for type, at in [("slow", 0), ("ping", 12), ("slow", 100)]]
    assert [entry["timeline"] for entry in entries] == [True, False, False]
    assert len({entry["execution"] for entry in entries}) == 3
    assert all(part in entries[1]["detail"] for part in ("12 s", "09:01:00"))
    assert (entries[1]["setting"], entries[1]["until"]) == ("dedup: 1m", "2026-01-05T09:01:00Z")


def test_every_entry_with_a_reason_has_a_detail():
    assert {bool(entry["detail"]) for entry in busy_day().entries if entry["reason"]} == {True}


def test_changes_of_state_are_logged_with_what_it_takes_to_rebuild_them():
    acme = Driver()
    acme.publish(flow("notify"))
    acme.command("policy.set", policy={"dedup": "5s"})
    acme.command("workflow.pause", workflow="w")
    acme.command("workflow.resume", workflow="w", hourly_caps={"email": 5})
    acme.command("workflow.delete", workflow="w")
    expected = {
        "workflow.published": {"workflow": "w", "version": 1, "definition": flow("notify")},
        "policy.changed": {"policy": {"dedup": "5s"}},
        "workflow.paused": {"workflow": "w", "reason": "paused"},
        "workflow.resumed": {"workflow": "w", "hourly_caps": {"email": 5}},
        "workflow.deleted": {"workflow": "w"},
    }
    changes = {output["type"]: output["data"] for output in acme.said if output["type"] != "command.accepted"}
    assert {type: {key: data[key] for key in expected[type]} for type, data in changes.items()} == expected


@pytest.mark.parametrize(
    ("kind", "policy", "times"),
    [
        ("rate_cap", {"hourly_caps": {"email": 3}}, [0, 0]),
        ("breaker_open", {"breaker": {"limit": 1}}, [0, 0]),
        ("ping_pong", {"ping_pong": {"limit": 2}}, [0, 60, 120, 480]),
        ("execution_paused", {"max_steps": 1}, [0]),
        ("overflow", {"breaker": {"limit": 1}, "max_held": 1}, [0, 0, 0]),
    ],
)
def test_a_notifications_action_is_a_command_that_puts_it_right(kind, policy, times):
    acme = without_windows(flow("send_email", "send_email"), **policy)
    acme.states(*times, party="kim")
    [notice] = acme.said.of(f"notification.{kind}")
    assert (notice["topic"], notice["key"]) == ("notifications", "acme")
    data = notice["data"]
    assert data["severity"] == ("urgent" if kind == "breaker_open" else "warning")
    assert data.get("workflow") == "w" or data["top_workflows"]
    assert acme.engine.gauges().executions
    assert acme.command(data["action"]["type"], **data["action"]["data"]).answer == "accepted"
    assert acme.engine.gauges().executions == {}


@pytest.mark.parametrize(
    ("value", "reason"),
    [(b"", "bad_json"), (b"\xff", "bad_json"), (b"[]", "not_an_object"), (b"x" * 100 * KIB, "bad_json")],
    ids=["empty", "binary", "list", "long"],
)
def test_a_dead_letter_has_its_origin_and_the_first_64_kib(value, reason):
    [letter] = Driver().raw(value)
    assert (letter["topic"], letter["data"]["reason"]) == ("dead-letters", reason)
    assert letter["data"]["origin"] == {"topic": "regular", "partition": 0, "offset": 1}
    assert base64.b64decode(letter["data"]["bytes"]) == value[: 64 * KIB]
