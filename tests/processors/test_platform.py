"""The operator's defaults lie under a tenant's policy, and its ceilings hold whatever the tenant does."""

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flowbrake.processors.language import LANGUAGE
from tests.support.engine import DAY, HOUR, MINUTE, Driver, flow, say, wait, without_windows

UNGUARDED = {"hourly_caps": "off", "breaker": "off", "max_held": "off"}


def under(ceilings, *workflows, **policy):
    acme = without_windows(*workflows, **policy)
    assert acme.platform(ceilings=ceilings).answer == "accepted"
    return acme


def test_a_ceiling_on_steps_covers_all_workflows_and_lets_work_on_in_order():
    acme = under({"steps_an_hour": {"email": 4}}, flow("send_email", id="a"), flow("send_email", id="b"), **UNGUARDED)
    said = acme.pings(range(5))
    assert said.tally == {"completed": 4, "held/ceiling": 6}
    [told] = said.data("notification.ceiling")
    assert (told["ceiling"], told["kind"], told["limit"], told["action"]) == ("steps_an_hour", "email", 4, None)
    assert said.entries[-1]["setting"] == "ceilings: {steps_an_hour: {email: 4}}"
    later = acme.until(30 * DAY)
    assert list(zip(later.records, later.times, strict=True)) == [
        *[(record, HOUR) for record in "2233"],
        *[(record, 2 * HOUR) for record in "44"],
    ]


def test_other_kinds_of_step_and_other_tenants_go_on():
    acme = under({"steps_an_hour": {"email": 1}}, flow("send_email"), flow("notify", id="n", trigger="note"))
    acme.install("other", flow("send_email"))
    assert acme.pings("ab").states == ["completed", "held/ceiling"]
    assert [acme.send("note").state, acme.ping(workspace="other").state] == ["completed"] * 2


@pytest.mark.parametrize("ceilings", [{"steps_an_hour": {"email": 2}}, {"starts_a_minute": 2}], ids=str)
@pytest.mark.parametrize(
    ("type", "arguments"),
    [
        ("held.release", {}),
        ("held.release", {"reason": "ceiling"}),
        ("workflow.resume", {"workflow": "w", "hourly_caps": False}),
        ("breaker.reset", {"to": "closed"}),
        ("workspace.resume", {}),
        ("workflow.start", {"workflow": "w", "subjects": ["x", "y"]}),
        ("policy.set", {"policy": UNGUARDED}),
        ("platform.set", {"platform": {}}),
        ("workspace.delete", {}),
    ],
    ids=str,
)
def test_no_command_of_a_tenant_lifts_a_ceiling(ceilings, type, arguments):
    acme = under(ceilings, flow("send_email"))
    acme.pings(range(5))
    acme.command(type, **arguments)
    acme.command("workflow.delete", workflow="w")
    acme.publish(flow("send_email", id="new"))
    acme.pings(range(5), 59)
    assert len(acme.said.steps) == 2


def test_a_platform_command_that_names_a_workspace_is_rejected():
    assert Driver().command("platform.set", platform={}).answer == "unknown_command"


def test_a_ceiling_on_starts_holds_no_execution_that_is_under_way():
    acme = under({"starts_a_minute": 2}, flow(wait(30), "notify"))
    assert acme.pings(range(5)).tally == {"waiting": 2, "held/ceiling": 3}
    assert acme.until(HOUR).times == [30, 30, 90, 90, 150]


def test_the_breaker_still_sees_a_flood_and_counts_each_start_once():
    acme = under({"starts_a_minute": 1}, flow("notify"), breaker={"limit": 6, "window": "1h", "paced": 1})
    acme.pings(range(6))
    assert acme.until(10 * MINUTE).times == [60, 120, 180, 240, 300]
    assert acme.ping().state == "held/breaker"


def test_low_priority_work_gives_way_at_a_ceiling():
    acme = under({"steps_an_hour": {"email": 1}}, flow("send_email"))
    acme.command("workflow.start", workflow="w", subjects=["a", "b", "c"])
    acme.ping(10, subject="customer")
    assert acme.until(DAY).records == ["customer", "b", "c"]


@pytest.mark.parametrize("raised", [{"steps_an_hour": {"email": 9}}, "off", {}])
def test_work_goes_on_as_soon_as_the_operator_makes_room(raised):
    acme = under({"steps_an_hour": {"email": 0}}, flow("send_email"))
    assert acme.pings("abc").tally == {"held/ceiling": 3}
    assert acme.until(20 * DAY).steps == []
    acme.reopen()
    assert acme.platform(ceilings=raised).records == ["a", "b", "c"]


def test_past_the_ceiling_on_workflows_only_new_ones_are_refused():
    acme = under({"workflows": 1}, flow("notify"), flow("notify", id="second"))
    refused = acme.publish(flow("notify", id="third"))
    assert (refused.answer, refused.notices) == ("too_many_workflows", ["ceiling"])
    assert acme.publish(flow("send_email")).answer == "accepted"


def test_the_ceiling_on_held_work_binds_a_tenant_that_lifts_max_held():
    acme = under({"held": 2}, flow("notify"), **UNGUARDED)
    acme.command("workflow.pause", workflow="w")
    said = acme.pings("abc")
    assert (said.states, said.notices) == (["held/paused"] * 2 + ["canceled/overflow"], ["ceiling"])
    assert said.entries[-1]["setting"] == "ceilings: {held: 2}"


def test_a_workspace_can_have_terms_of_its_own():
    acme = Driver(flow("send_email", "notify"))
    acme.install("big", flow("send_email", "notify"))
    acme.platform(
        defaults={"dedup": "1h"},
        ceilings={"steps_an_hour": {"email": 0, "notification": 0}},
        workspaces={"big": {"defaults": {"dedup": "off"}, "ceilings": {"steps_an_hour": {"email": "off"}}}},
    )
    assert acme.states(0, 30 * MINUTE) == ["held/ceiling", "skipped/dedup"]
    assert [len(acme.ping(workspace="big").steps) for _ in range(2)] == [1, 1]


def test_defaults_reach_workspaces_old_and_new_and_give_way_to_their_own_policy():
    acme = Driver(flow("notify"))
    acme.install("own", flow("notify"), dedup="off")
    acme.platform(defaults={"dedup": "1h"})
    acme.install("new", flow("notify"))
    for reopen in (lambda: None, acme.reopen):
        reopen()
        acme.until(acme.now + DAY)
        second = {name: acme.states(None, None, workspace=name)[1] for name in ("acme", "own", "new")}
        assert second == {"acme": "skipped/dedup", "own": "completed", "new": "skipped/dedup"}


def test_a_workflow_may_rely_on_the_platforms_calendars_beside_its_own():
    acme = Driver(calendars={"mine": {"hours": {"mon": "11:00-12:00"}}})
    acme.platform(defaults={"calendars": {"desk": {"hours": {"mon": "10:00-17:00"}}}})
    steps = [
        step for name in ("desk", "mine") for step in ({"do": "wait", "until": "open", "calendar": name}, say(name))
    ]
    assert acme.publish(flow(*steps)).answer == "accepted"
    acme.ping()
    assert acme.until(DAY).times == [HOUR, 2 * HOUR]


def test_a_workspace_that_is_behind_meets_the_new_terms_in_its_own_order():
    acme = without_windows(flow(wait(60), id="pile", trigger=None), flow("send_email"), **UNGUARDED)
    acme.command("workflow.start", workflow="pile", subjects=list(range(2000)))
    acme.ping(61, subject="before", finish=False)
    acme.platform(ceilings={"steps_an_hour": {"email": 0}}, finish=False)
    acme.ping(subject="between", finish=False)
    acme.reopen()
    assert acme.said.steps == []
    assert acme.until(62).records == ["before"]
    assert acme.platform().records == ["between"]


@pytest.mark.parametrize(
    ("document", "says"),
    [
        ({"ceiling": {}}, "did you mean `ceilings`"),
        ({"policy": {}}, "`defaults`"),
        ({"ceilings": {"steps_an_hour": {"emails": 5}}}, "did you mean `email`"),
        ({"ceilings": {"held": -1}}, "ceilings.held"),
        ({"ceilings": {"held": True}}, "give a number"),
        ({"workspaces": {"a": {"defaults": {"preset": "x"}}}}, "workspaces.a.defaults.preset"),
    ],
    ids=str,
)
def test_a_wrong_platform_changes_nothing(document, says):
    acme = under({"starts_a_minute": 0}, flow("notify"))
    [answer] = acme.platform(**document).data("command.")
    assert (answer["reason"], says in answer["detail"]) == ("invalid_platform", True)
    assert acme.ping().state == "held/ceiling"


def test_the_platforms_entries_belong_to_no_tenant():
    said = Driver().platform(ceilings={"held": 5})
    assert [(it["type"], it["workspace"]) for it in said] == [("platform.changed", ""), ("command.accepted", "")]


_SWITCH = st.sampled_from(["on", "off", True, False])
_POLICIES = st.fixed_dictionaries(
    {},
    optional={
        "preset": st.sampled_from(["classic", "adaptive"]),
        "cooldown": _SWITCH | st.just("1h"),
        "loop": _SWITCH | st.fixed_dictionaries({}, optional={"by": st.just("subject"), "remember": st.just("1d")}),
        "breaker": _SWITCH | st.fixed_dictionaries({}, optional={"limit": st.just(7), "paced": _SWITCH | st.just(3)}),
        "hourly_caps": _SWITCH | st.dictionaries(st.sampled_from(["email", "update"]), _SWITCH | st.integers(0, 9)),
    },
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(_POLICIES, _POLICIES)
def test_a_policy_lies_over_the_defaults_as_a_workflows_guards_lie_over_it(defaults, policy):
    merged = LANGUAGE.read_policy(orjson.loads(orjson.dumps(LANGUAGE.policy_over(defaults, policy))))
    layered = LANGUAGE.settings(LANGUAGE.read_policy(defaults), LANGUAGE.read_policy(policy))
    assert LANGUAGE.settings(merged).values == layered.values
