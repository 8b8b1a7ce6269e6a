import re

import pytest

from flowbrake.analysis import Edge, TriggerGraph, to_mermaid
from tests.support.rules import hand_off, on, on_field, on_tag, rule, tag, workspace, write


def fires(step, event, where, **more):
    listener = rule("listener", {"event": event, "where": where}, "stop", **more)
    graph = TriggerGraph(workspace(rule("writer", None, step), listener))
    return any(edge.target == "listener" for edge in graph.edges())


@pytest.mark.parametrize(
    ("value", "where", "expected"),
    [
        ("won", {"field": "stage", "new": "won"}, True),
        ("won", {"field": "stage", "new": "lost"}, False),
        ("won", {"field": "owner"}, False),
        ("won", {"event.data.new": "lost"}, False),
        ("won", {"new": {"in": ["lost", "won"]}}, True),
        ("won", {"new": {"ne": "won"}}, False),
        ("won", {"not": {"new": "won"}}, False),
        ("won", {"any": [{"new": "lost"}, {"field": "owner"}]}, False),
        ("won", {"any": [{"new": "lost"}, {"deal.amount": 5}]}, True),
        ("won", {"not": {"any": [{"new": "won"}, {"old": "open"}]}}, False),
        ("won", {"not": {"all": [{"new": "won"}, {"old": "open"}]}}, True),
        ("won", {"old": "open", "not": {"deal.amount": {"gt": 5}}}, True),
        ("won", {"event.type": "tag.added"}, False),
        ("won", {"event.source": {"starts_with": "user"}}, False),
        ("won", {"event.source": "automation:writer"}, True),
        ("won", {"event.source": "automation:other"}, False),
        ("won", {"not": {"event.source": {"starts_with": "automation:"}}}, True),
        (1, {"new": True}, False),
        (1, {"new": 1.0}, True),
        (5, {"new": {"gt": 5}}, False),
        ({"code": "a"}, {"new.code": "a"}, True),
        ({"code": "a"}, {"new.code": "b"}, False),
        ({"code": "a"}, {"new.name": {"exists": True}}, False),
        ({"code": "{{ x }}"}, {"new.code": "b"}, True),
        ("{{ x }}", {"new": 7}, True),
        ("{{ x }}", {"not": {"new": 7}}, True),
        ("{{ x }}", {"field": "owner"}, False),
        ("by {{ x }}", {"new": "by ann"}, True),
        ("by {{ x }}", {"new": "lost"}, False),
        ("by {{ x }}", {"new": {"gt": 3}}, False),
        ("by {{ x }}", {"new": {"starts_with": "by a"}}, True),
        ("by {{ x }}", {"not": {"new": {"starts_with": "by"}}}, False),
        ("a{{ x }}a", {"new": "a"}, False),
    ],
)
def test_a_write_fires_a_trigger_unless_literals_rule_it_out(value, where, expected):
    assert fires(write("stage", value), "field.changed", where) == expected


@pytest.mark.parametrize(
    ("step", "event"),
    [
        ({"do": "remove_tag", "tag": "x"}, "tag.removed"),
        ({"do": "send_message", "text": "x"}, "message.sent"),
        ({"do": "ask_question", "text": "x"}, "message.sent"),
        ("ai_reply", "message.sent"),
        ("send_email", "email.sent"),
        ("notify", "notification.sent"),
        ("log_activity", "activity.logged"),
        ("create_record", "record.created"),
    ],
)
def test_each_step_causes_its_own_event(step, event):
    assert fires(step, event, {})
    assert not fires(step, "message.received", {})


def test_conditions_drafts_and_a_named_subject_rule_edges_out():
    assert not fires(tag("a"), "tag.added", {}, conditions={"tag": "b"})
    assert not fires(tag("a"), "tag.added", {}, status="draft")
    assert not fires(tag("a", subject="team:1"), "tag.added", {"event.subject": "team:2"})
    assert fires(tag("a", subject="team:{{ n }}"), "tag.added", {"event.subject": "team:2"})


def test_a_step_after_a_stop_causes_nothing():
    assert TriggerGraph(workspace(rule("a", on_tag("x"), "stop", tag("x")))).loops() == []


def test_a_hand_off_runs_only_the_steps_from_its_entry_on():
    helper = rule("helper", None, tag("x"), {"id": "late", "do": "notify"})
    assert TriggerGraph(workspace(rule("a", on_tag("x"), hand_off("helper")), helper)).loops() == [("a", "helper")]
    assert TriggerGraph(workspace(rule("a", on_tag("x"), hand_off("helper", step="late")), helper)).loops() == []


def test_a_step_that_only_a_hand_off_reaches_can_still_trigger_its_own_workflow():
    helper = rule("helper", on_tag("x"), "stop", tag("x", id="hidden"))
    assert TriggerGraph(workspace(rule("a", None, hand_off("helper", step="hidden")), helper)).loops() == [("helper",)]


def test_edges_name_their_step_and_whether_they_are_in_a_loop():
    rules = rule("a", on_field("n"), write("n", 1, id="set"), "notify"), rule("b", on("notification.sent"), "stop")
    assert list(TriggerGraph(workspace(*rules)).edges()) == [
        Edge("a", "a", "set", "field.changed", True),
        Edge("a", "b", "notify-1", "notification.sent", False),
    ]


def test_an_id_stays_text_in_mermaid():
    name = 'x"] --> <b>end\n%%{init}%%'
    drawing = to_mermaid(TriggerGraph(workspace(rule(name, on_tag("t"), tag("t", id="a|b")))))
    _, box, arrow = drawing.splitlines()
    label = re.fullmatch(r' +w0\["([^"<>%\]]*)"\]', box)[1]
    assert re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) == name
    assert arrow.strip() == 'w0 ==>|"a#124;b: tag.added"| w0'


def test_a_tangle_too_large_to_draw_is_one_box():
    rules = [rule(f"r{n}", on("tag.added"), tag("t"), "notify") for n in range(40)]
    drawing = to_mermaid(TriggerGraph(workspace(*rules, rule("last", on("notification.sent"), "stop"))))
    assert [line.strip() for line in drawing.splitlines()[3:]] == ["loop0 ==> loop0", "loop0 --> w40"]
