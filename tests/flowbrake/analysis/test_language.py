"""What `check` makes of `when`, schedules, `try`, modes, and the paths `record.` and `calendar.`."""

import pytest

from flowbrake.analysis import TriggerGraph, find_notes, find_warnings, to_mermaid
from flowbrake.processors.definitions.problems import InvalidDefinition
from flowbrake.simulator import simulate
from tests.support.rules import (
    ALL_OFF,
    BY_CAUSE_OFF,
    hand_off,
    on,
    on_field,
    on_tag,
    rule,
    tag,
    warnings,
    workspace,
    write,
)

POLICY = {"remember": ["status", "owner", "tags"], "calendars": {"desk": {"hours": {"mon-fri": "09:00-17:00"}}}}
PENDING = {"record.status": "pending"}
NOT_EXEMPT = {"not": {"record.tags": {"contains": "exempt"}}}
EACH_MINUTE = {"schedule": "* * * * *"}


def when(condition, length=0):
    return {"when": condition, "for": length}


def attempt(action, **more):
    return {"do": "try", "action": {"do": action} if isinstance(action, str) else action, **more}


def details(kind, *workflows, policy=POLICY):
    return [found.detail for found in warnings(kind, *workflows, policy=policy)]


def notes(kind, *workflows, policy=None):
    return [found.detail for found in find_notes(workspace(*workflows, policy=policy)) if found.kind == kind]


@pytest.mark.parametrize(
    ("step", "condition", "leads"),
    [
        (write("status", "pending"), PENDING, True),
        (attempt(write("status", "pending")), PENDING, True),
        (attempt("log_activity", **{"else": [write("status", "pending")]}), PENDING, True),
        (write("status", "{{ crm.status }}"), PENDING, True),
        (write("{{ name }}", "pending"), PENDING, True),
        (write("x-{{ name }}", "pending"), PENDING, False),
        (write("status", "closed"), PENDING, False),
        (write("owner", "pending"), PENDING, False),
        (write("owner", {"name": "ann"}), {"record.owner.name": "ann"}, True),
        (write("owner", {"name": "bob"}), {"record.owner.name": "ann"}, False),
        (write("owner", "ann"), {"record.status": {"same_as": "record.owner"}}, True),
        (write("owner", "ann"), {"not": PENDING}, False),
        (write("owner", "ann", subject="deal:{{ n }}"), {"not": PENDING}, True),
        (write("owner", "ann", subject="deal:{{ n }}"), PENDING, False),
        (tag("reminded"), PENDING | NOT_EXEMPT, False),
        (tag("exempt"), PENDING | NOT_EXEMPT, False),
        (tag("exempt", do="remove_tag"), PENDING | NOT_EXEMPT, True),
        (tag("other", do="remove_tag"), PENDING | NOT_EXEMPT, False),
        (tag("VIP"), {"record.tags": {"contains": "vip", "ignore_case": True}}, True),
        (tag("VIP"), {"record.tags": {"contains": "vip"}}, False),
        ({"do": "create_record"}, PENDING, True),
        ({"do": "create_record", "status": "new"}, PENDING, False),
    ],
)
def test_a_step_leads_to_a_when_that_it_can_make_true(step, condition, leads):
    document = workspace(
        rule("a", on_field("owner", old="kim"), step), rule("b", when(condition), "notify"), policy=POLICY
    )
    assert [(edge.source, edge.target, edge.via) for edge in TriggerGraph(document).edges() if edge.target == "b"] == [
        ("a", "b", "when")
    ] * leads


def test_any_write_to_a_record_that_may_be_unknown_leads_to_a_when_that_holds_of_nothing():
    rules = [rule("a", on("go"), write("owner", "ann")), rule("b", when({"not": PENDING}), "notify")]
    assert [edge[:2] for edge in TriggerGraph(workspace(*rules, policy=POLICY)).edges()] == [("a", "b")]


@pytest.mark.parametrize("where", [PENDING, {"calendar.desk": "open"}, {"crm.plan": "gold"}])
def test_what_no_event_says_rules_out_no_edge(where):
    assert details("loop", rule("again", on("tag.added", **where), tag("a")))


def ring(length):
    return [rule(new, when({"record.status": old}, length), write("status", new)) for old, new in ("ab", "ba")]


def test_a_window_ends_no_ring_whose_whens_take_longer():
    policy = {**POLICY, **BY_CAUSE_OFF}
    (quick,), (slow,) = (details("loop", *ring(length), policy=policy) for length in (0, "3d"))
    assert "`dedup` if" in quick and "`dedup`" not in slow
    assert "b (step update_field-1, field.changed, when for 3d) -> a" in slow


def test_a_ring_whose_whens_stay_true_is_said_to_need_a_reset():
    rules = [
        rule(old, when({f"record.{old}": "x"}), write(new, "x"))
        for old, new in (("status", "owner"), ("owner", "status"))
    ]
    (detail,) = details("loop", *rules)
    assert "only if something else makes the `when` of owner and status false" in detail


def test_a_reported_result_can_start_a_workflow():
    (detail,) = details("loop", rule("tell", on("step.result", ok=False), "log_activity"))
    assert "tell (step log_activity-1, step.result) -> tell. `self_trigger` ends it" in detail


def test_a_listener_for_results_changes_no_other_finding():
    twins = [rule(name, on("signup"), "send_email") for name in "ab"]
    assert details("double_message", *twins, rule("tell", on("step.result"), "notify")) == details(
        "double_message", *twins
    )


def test_single_ends_a_loop_that_comes_round_during_its_wait():
    again = rule("again", on_tag("a"), tag("a"), {"do": "wait", "for": "1h"}, mode="single")
    assert "`already_running` if again is still under way" in details("loop", again, policy=ALL_OFF)[0]
    timeline = [{"event": {"type": "tag.added", "subject": "deal:1", "data": {"tag": "a"}}}]
    counts = simulate({**workspace(again, policy=ALL_OFF), "timeline": timeline}).counts()
    assert counts["executions"] == {"again": {"completed": 1, "skipped/already_running": 1}}


def test_once_ends_each_loop_of_a_tangle_and_loses_nothing_to_a_window():
    rules = [rule(name, on("tag.added"), tag(name), mode="once") for name in "abc"]
    assert "Each meets a guard that ends it" in details("loop", *rules, policy=ALL_OFF)[0]
    assert not notes("window", *rules)


def test_a_jump_from_the_else_of_a_try_cannot_go_back():
    assert details(
        "jump", rule("a", None, attempt("log_activity", id="call", **{"else": [{"do": "jump_to", "step": "call"}]}))
    )


@pytest.mark.parametrize(
    ("one", "other", "is_double"),
    [
        (when(PENDING, "3d"), when(PENDING | NOT_EXEMPT, "3d"), True),
        (when(PENDING, "3d"), when(PENDING, "7d"), False),
        (when(PENDING, "3d"), when({"record.status": "solved"}, "3d"), False),
        (when(PENDING), when({"record.owner": "ann"}), False),
        (when(PENDING), on_field("status", new="pending"), True),
        (when(PENDING), on_field("status", new="solved"), False),
        (when(PENDING, "3d"), on_field("status", new="pending"), False),
        (when({"record.tags": {"contains": "vip"}}), on_tag("vip"), True),
        (when({"record.tags": {"contains": "vip"}}), on_tag("new"), False),
    ],
)
def test_a_when_clashes_only_with_what_starts_at_the_same_moment(one, other, is_double):
    rules = [
        rule(name, trigger, attempt("send_email"), write("level", name)) for name, trigger in (("a", one), ("b", other))
    ]
    assert [len(details(kind, *rules)) for kind in ("double_message", "field_conflict")] == [is_double] * 2


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ({"do": "notify", "text": "{{ record.title | upper }}"}, "add `title` to `policy.remember`"),
        ({"do": "branch", "if": {"a": {"same_as": "record.due"}}, "then": []}, "add `due` to"),
        ({"do": "wait", "until": "{{ record.due }}"}, "the wait won't follow the field"),
        ({"do": "branch", "if": {"calendar.desks": "open"}, "then": []}, "did you mean `desk`?"),
    ],
)
def test_a_path_that_the_policy_lacks_is_a_warning_only_where_it_has_others(step, said):
    (detail,) = details("path", rule("a", None, step))
    assert said in detail and "unless the event's own data" in detail
    assert not find_warnings(workspace(rule("a", None, step)))
    assert len(notes("path", rule("a", None, step))) == 1 and not notes("path", rule("a", None, step), policy=POLICY)


def test_a_remembered_field_and_a_saved_answer_are_known():
    text = {"do": "notify", "text": "{{ record.owner.name }} {{ calendar.desk }} {{ record.plan.name }}"}
    assert not details("path", rule("a", None, attempt("log_activity", save_as="record.plan"), text))


@pytest.mark.parametrize(
    ("test", "is_amiss"),
    [
        ("closed", False),
        ({"eq": "Open", "ignore_case": True}, False),
        ({"exists": False}, False),
        ("Open", True),
        (True, True),
        ({"ne": "shut"}, True),
        ({"in": ["open", "holiday"]}, True),
        ({"gt": 1}, True),
    ],
)
def test_a_calendar_is_open_or_closed(test, is_amiss):
    assert len(details("path", rule("a", on("go"), "notify", conditions={"calendar.desk": test}))) == is_amiss


@pytest.mark.parametrize(
    ("triggers", "steps", "outruns"),
    [
        ([EACH_MINUTE], ["send_email"], False),
        ([EACH_MINUTE], ["send_email"] * 2, True),
        ([EACH_MINUTE], ["send_email", hand_off("mail")], True),
        (
            [EACH_MINUTE],
            [{"do": "branch", "if": {"a": 1}, "then": [{"do": "send_email"}], "else": [{"do": "send_email"}]}],
            False,
        ),
        ([EACH_MINUTE], [attempt("send_email", retries=1)], True),
        ([EACH_MINUTE], [attempt("send_email", **{"else": [{"do": "send_email"}]})], True),
        ([{"schedule": "* 17 * * *", "timezone": "Asia/Kolkata"}], ["send_email"] * 2, True),
        ([{"schedule": "*/2 * * * *"}] * 2, ["send_email"] * 2, False),
        ([{"schedule": "*/2 * * * *"}, {"schedule": "1-59/2 * * * *"}], ["send_email"] * 2, True),
    ],
)
def test_a_schedule_is_said_to_outrun_a_cap_where_it_does(triggers, steps, outruns):
    rules = [rule("a", None, *steps, triggers=triggers), rule("mail", None, "send_email")]
    outcome = simulate({**workspace(*rules), "world": {"results": [{"step": "send_email", "fail": 9}]}, "until": "4h"})
    assert (len(details("schedule", *rules)), outcome.notifications["rate_cap"]) == (outruns, outruns)


def test_what_a_schedule_cannot_do_is_said():
    daily = {"schedule": "@daily"}
    assert "one time only" in details("schedule", rule("a", daily, "notify", mode="once"))[0]
    assert "`no_conversation`" in details("schedule", rule("a", daily, {"do": "ask_number", "text": "?"}))[0]
    assert "acts on `schedule:a`" in notes("schedule", rule("a", daily, tag("old")))[0]
    assert not notes("schedule", rule("a", daily, tag("old", subject="team:1")))


def test_the_drawing_shows_whens_and_schedules():
    drawing = to_mermaid(
        TriggerGraph(workspace(*ring("1h"), rule("d", {"schedule": "0 8 1 1 1"}, "notify"), policy=POLICY))
    )
    assert 'w0 ==>|"update_field-1: when"| w1' in drawing and '"d (schedule 0 8 1 1 1)"' in drawing


def test_stored_workflows_are_analysed_though_the_policy_has_dropped_their_field():
    with pytest.raises(InvalidDefinition):
        TriggerGraph(workspace(*ring(0)))
    assert TriggerGraph(workspace(*ring(0)), is_stored=True).loops() == []


def test_of_two_writers_only_the_one_that_changes_the_answer_leads_to_a_when():
    rules = [rule(name, on_tag("go"), tag(name, do="remove_tag")) for name in ("exempt", "other")]
    document = workspace(*rules, rule("b", when(NOT_EXEMPT), "notify"), policy=POLICY)
    assert [edge[:2] for edge in TriggerGraph(document).edges()] == [("exempt", "b")]


def test_a_tangle_shows_a_loop_that_avoids_the_workflow_that_runs_once():
    rules = [rule(name, on("tag.added"), tag(name), mode="once" if name == "a" else "parallel") for name in "abc"]
    assert "No guard ends it" in details("loop", *rules, policy=ALL_OFF)[0]
