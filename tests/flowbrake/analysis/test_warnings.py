"""Chains, hand-offs, jumps and conflicts."""

import pytest

from tests.support.rules import hand_off, on, on_field, on_tag, rule, tag, warnings, write


def chain(length):
    return [rule(f"r{n}", on_tag(f"t{n}"), tag(f"t{n + 1}")) for n in range(length)]


def test_a_chain_is_reported_once_it_passes_max_depth():
    assert warnings("depth", *chain(3)) == []
    (found,) = warnings("depth", *chain(4))
    assert found.workflows == ("r0", "r1", "r2", "r3")


def test_the_limit_is_that_of_the_workflow_that_would_be_skipped():
    *head, last = chain(4)
    assert warnings("depth", *head, {**last, "guards": {"max_depth": 4}}) == []
    assert warnings("depth", *chain(60), policy={"max_depth": False}) == []
    assert warnings("depth", head[0], {**head[1], "guards": {"max_depth": 1}})[0].workflows == ("r0", "r1")


def test_a_long_chain_is_one_warning():
    (found,) = warnings("depth", *reversed(chain(200)))
    assert found.workflows[:4] == ("r0", "r1", "r2", "r3")
    assert len(found.workflows) == 200


def test_a_hand_off_adds_no_depth_but_start_workflow_does():
    def first(do):
        return rule("a", on("go"), {"do": do, "workflow": "helper"}), rule("helper", None, tag("t0"))

    assert warnings("depth", *first("trigger_workflow"), *chain(2)) == []
    assert warnings("depth", *first("start_workflow"), *chain(2))[0].workflows == ("a", "helper", "r0", "r1")


def test_a_loop_is_no_deep_chain():
    assert warnings("depth", *chain(5), rule("back", on_tag("t5"), tag("t0"))) == []


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (hand_off("gone"), "workflow_not_found"),
        ({"do": "start_workflow", "workflow": "gone"}, "workflow_not_found"),
        (hand_off("draft"), "workflow_not_published"),
        ({"do": "start_workflow", "workflow": "draft"}, "workflow_not_published"),
        (hand_off("back", step="nowhere"), "step_not_found"),
        (hand_off("a"), "chain_reentry"),
        (hand_off("back"), "chain_reentry"),
    ],
)
def test_a_refused_hand_off_is_named_with_its_reason_and_is_no_loop(step, reason):
    rules = rule("a", on("go"), step), rule("draft", None, "notify", status="draft"), rule("back", None, hand_off("a"))
    (found,) = warnings("handoff", *rules)
    assert f"`{reason}`" in found.detail
    assert found.workflows[0] == "a"
    assert warnings("loop", *rules) == []


def test_two_hand_offs_to_one_target_are_no_reentry():
    assert warnings("handoff", rule("a", None, hand_off("b"), hand_off("b")), rule("b", None, "notify")) == []


def test_hand_offs_that_skip_the_way_back_are_no_reentry():
    def half(name, other):
        return rule(name, None, hand_off(other, step="end"), {"id": "end", "do": "notify"})

    assert warnings("handoff", half("a", "b"), half("b", "a")) == []


def test_a_sixth_workflow_is_too_deep():
    def hand_offs(length):
        return [rule(f"r{n}", None, hand_off(f"r{n + 1}") if n + 1 < length else "notify") for n in range(length)]

    assert warnings("handoff", *hand_offs(5)) == []
    (found,) = warnings("handoff", *hand_offs(6))
    assert "`chain_depth`" in found.detail


TOP = {"id": "top", "do": "notify"}
JUMP = {"do": "jump_to", "step": "top"}


def wait(length):
    return {"do": "wait", "for": length}


@pytest.mark.parametrize(
    ("steps", "fails"),
    [
        ([TOP, JUMP], False),
        ([TOP, wait("1h"), JUMP], True),
        ([wait("1h"), TOP, JUMP], False),
        ([{**wait("1h"), "id": "top"}, JUMP], True),
        ([TOP, {"do": "goal", "event": "x"}, JUMP], True),
        ([TOP, {"do": "wait", "until": "09:00"}, JUMP], True),
        ([TOP, wait("1s"), JUMP], False),
        ([TOP, wait("7s"), JUMP], True),
        ([TOP, wait("7s"), {**JUMP, "max_jumps": 1}], False),
        ([wait("2s"), TOP, wait("7s"), {**JUMP, "max_jumps": 1}], True),
        ([TOP, wait("1h"), {**JUMP, "max_jumps": 0}], False),
        ([wait("1h"), JUMP, "send_email", TOP], False),
        ([TOP, JUMP, wait("1h"), {"do": "go_to", "step": "top", "max_laps": 1}], False),
        ([TOP, {"do": "branch", "if": {"a": 1}, "then": [wait("1h")], "else": [JUMP]}], False),
        ([TOP, hand_off("outer"), JUMP], True),
    ],
)
def test_a_jump_is_reported_where_a_suspension_can_come_between_it_and_its_target(steps, fails):
    helpers = rule("outer", None, hand_off("sleeper")), rule("sleeper", None, wait("1h"))
    assert [found.workflows for found in warnings("jump", rule("a", None, *steps), *helpers)] == [("a",)] * fails


@pytest.mark.parametrize(
    ("one", "other", "overlap"),
    [
        ({}, {}, True),
        ({"plan": "pro"}, {}, True),
        ({"plan": "pro"}, {"region": "eu"}, True),
        ({"plan": "pro"}, {"plan": "free"}, False),
        ({"plan": "pro"}, {"not": {"plan": "pro"}}, False),
        ({"plan": {"in": ["a", "b"]}}, {"event.data.plan": {"in": ["b", "c"]}}, True),
        ({"any": [{"plan": "a"}, {"plan": "b"}]}, {"plan": "c"}, False),
        ({"total": {"gte": 100}}, {"total": {"lt": 100}}, False),
        ({"total": {"gt": 100}}, {"total": {"lt": 101}}, True),
        ({"text": {"contains": "a"}}, {"text": {"contains": "b"}}, True),
        ({"text": {"contains": "a"}}, {"not": {"text": {"contains": "a"}}}, False),
        ({"text": {"starts_with": "a"}}, {"text": {"starts_with": "b"}}, False),
        ({"text": {"starts_with": "a"}}, {"text": {"contains": "b"}}, True),
        ({"code": {"exists": True}}, {"code": {"exists": False}}, False),
        ({"code": {"ne": 1}}, {"code": {"ne": 2}}, True),
    ],
)
def test_two_messages_are_reported_where_one_event_can_start_both(one, other, overlap):
    rules = rule("a", {"event": "x", "where": one}, "ai_reply"), rule("b", on("x"), "send_email", conditions=other)
    assert [found.workflows for found in warnings("double_message", *rules)] == [("a", "b")] * overlap


def test_a_message_through_a_hand_off_counts_but_a_draft_and_a_note_to_staff_do_not():
    rules = [
        rule("a", on("x"), "ai_reply"),
        rule("b", on("x"), hand_off("helper")),
        rule("helper", None, "send_email"),
        rule("draft", on("x"), "ai_reply", status="draft"),
        rule("staff", on("x"), "notify"),
        rule("elsewhere", on("y"), "ai_reply"),
    ]
    assert [found.workflows for found in warnings("double_message", *rules)] == [("a", "b")]


def test_many_that_clash_are_one_warning():
    rules = [rule(f"r{n}", on("x"), "ai_reply", write("owner", n)) for n in range(300)]
    for kind in ("double_message", "field_conflict"):
        assert [len(found.workflows) for found in warnings(kind, *rules)] == [300]


@pytest.mark.parametrize(
    ("trigger", "step", "conflict"),
    [
        (on("x"), write("owner", "bob"), True),
        (on("x"), write("owner", "{{ who }}"), True),
        (on("y"), write("owner", "bob"), True),
        (on("x"), write("owner", "ann"), False),
        (on("x"), write("stage", "bob"), False),
        (on("x"), write("owner", "bob", subject="team:1"), False),
        (on("x", region="us"), write("owner", "bob"), False),
        (on_field("owner", new="ann"), write("owner", "bob"), False),
    ],
)
def test_different_values_for_one_field_conflict_unless_the_rules_divide_the_work(trigger, step, conflict):
    rules = rule("a", on("x", region="eu"), write("owner", "ann")), rule("b", trigger, step)
    assert [found.workflows for found in warnings("field_conflict", *rules)] == [("a", "b")] * conflict


@pytest.mark.parametrize(
    ("event", "step", "said"),
    [
        ("tag.*", {"do": "notify"}, "no pattern"),
        ("x", {"do": "send_email", "subject": "Welcome, {{ name }}"}, "has a title in `subject`"),
        ("x", {"do": "send_email", "subject": "deal:{{ deal.id }}"}, None),
        ("x", {"do": "notify", "if": {"vip": True}}, "always runs"),
        ("x", {"do": "ask_question", "text": "?", "timout": "1h"}, "did you mean `timeout`?"),
        ("x", {"do": "ask_question", "text": "?", "timeout": "1h", "time": "now"}, None),
    ],
)
def test_a_key_that_misleads_is_reported(event, step, said):
    assert [said in found.detail for found in warnings("slip", rule("r", on(event), step))] == ([True] if said else [])
