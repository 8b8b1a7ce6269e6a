"""How settings are written, and how a workflow's own lie over the policy."""

import pytest

from tests.support.engine import DAY, MS, Driver, flow, refusal, wait, without_windows


@pytest.mark.parametrize(
    ("written", "length"),
    [("500ms", 0.5), ("90s", 90), ("10m", 600), ("1h30m", 5400), ("7d", 7 * DAY), (45, 45), (1.5, 1.5)],
)
def test_a_duration(written, length):
    acme = Driver(flow(wait(written), "notify"))
    acme.ping()
    assert acme.until(8 * DAY).times == [length]


@pytest.mark.parametrize("written", ["soon", "-5s", -1, "5 weeks", True, ""])
def test_what_is_no_duration_is_refused(written):
    assert "duration" in refusal(flow(wait(written)))


@pytest.mark.parametrize("off", ["off", False])
def test_a_guard_is_switched_off(off):
    assert Driver(flow("notify"), dedup=off).states(0, 1) == ["completed"] * 2


def test_a_workflows_setting_wins_over_the_policy_either_way():
    acme = Driver(flow("notify", id="a"), flow("notify", id="b", guards={"dedup": 10}), dedup="off")
    acme.ping(0)
    assert acme.ping(10 - MS).by_workflow == {"a": "completed", "b": "skipped/dedup"}


def test_a_mapping_merges_key_by_key():
    acme = Driver(flow("notify", guards={"burst": {"limit": 1}}), dedup="off", burst={"window": 100})
    assert acme.states(0, 100 - MS, 100) == ["completed", "skipped/burst", "completed"]
    caps = {"hourly_caps": {"email": 5}}
    acme = without_windows(flow("send_email", "notify", guards=caps), hourly_caps={"email": 1, "notification": 2})
    assert acme.states(0, 1, 2) == ["completed", "completed", "held/rate_cap"]
    assert len(acme.said.of("step.send_email")) == 3


@pytest.mark.parametrize("name", ["duplicate", "max_held", "breaker", "max_steps"])
def test_a_setting_of_the_whole_workspace_is_refused_in_a_workflow(name):
    assert "`policy`" in refusal(flow("notify", guards={name: "off"}))
    assert Driver().command("policy.set", policy={name: "off"}).answer == "accepted"


@pytest.mark.parametrize(
    ("allowed", "refused"),
    [({"max_depth": 50}, {"max_depth": 51}), ({"ping_pong": {"limit": 2}}, {"ping_pong": {"limit": 1}})],
)
def test_the_bounds_of_a_setting(allowed, refused):
    assert refusal(flow("notify", guards=allowed)) is None
    assert refusal(flow("notify", guards=refused))


def test_own_message_cannot_be_switched_off():
    assert "always on" in refusal(flow("notify", guards={"own_message": "off"}))


@pytest.mark.parametrize(
    ("definition", "nearest"),
    [
        (flow("notify", conditons={}), "conditions"),
        (flow("notify", guards={"dedupe": 5}), "dedup"),
        (flow("notify", guards={"hourly_caps": {"emails": 5}}), "email"),
        (flow("notify", trigger={"event": "ping", "throtle": 5}), "throttle"),
        (flow({"do": "goal", "event": "x", "timout": 5}), "timeout"),
        (flow("send_mail"), "send_email"),
        (flow("email"), "send_email"),
        (flow("notify", ID="w"), "id"),
        (flow("notify", di="w"), "id"),
        (flow("notify", guards={"cooldown_in_seconds": 5}), "cooldown"),
    ],
)
def test_an_unknown_key_is_refused_with_the_nearest_valid_one(definition, nearest):
    assert f"did you mean `{nearest}`?" in refusal(definition)


@pytest.mark.parametrize("key", ["name", "description", "actions", "on"])
def test_a_key_that_is_near_none_is_refused_with_all_that_are_valid(key):
    assert f"unknown key `{key}`; use one of `id`, `status`," in refusal(flow("notify") | {key: "x"})


def test_a_step_that_is_near_none_gets_no_suggestion():
    assert refusal(flow("launch")).endswith("unknown step `launch`")


def test_a_longer_setting_does_not_bring_back_a_window_that_has_ended():
    acme = Driver(flow("notify"))
    acme.ping(0)
    acme.command("policy.set", 61, policy={"dedup": "1h"})
    assert acme.states(62, 200) == ["completed", "skipped/dedup"]
