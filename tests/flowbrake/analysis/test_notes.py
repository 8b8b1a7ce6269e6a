import pytest

from flowbrake.analysis import find_notes
from flowbrake.simulator import simulate
from tests.support.rules import WINDOWS_OFF, on, on_field, on_tag, rule, workspace

ANSWER = rule("answer", on("message.received"), "ai_reply")
CHASE = rule(
    "chase", on("ticket.opened"), {"do": "wait", "for": "1h"}, "notify", cancel_on=[{"event": "ticket.closed"}]
)


def notes(*workflows, policy=None):
    return find_notes(workspace(*workflows, policy=policy))


def completed(workflow, events, policy):
    timeline = [
        {"at": n, "event": {"type": type, "subject": "r", "conversation": "c", "source": "contact", "data": data}}
        for n, (type, data) in enumerate(events)
    ]
    outcome = simulate(workspace(workflow, policy=policy) | {"timeline": timeline})
    return outcome.counts()["executions"][workflow["id"]].get("completed", 0)


@pytest.mark.parametrize(
    ("workflow", "events", "words"),
    [
        (ANSWER, [("message.received", {"text": text}) for text in "ab"], "second message"),
        (rule("w", on("field.changed"), "notify"), [("field.changed", {"field": f}) for f in "ab"], "other fields"),
        (rule("w", on("tag.added"), "notify"), [("tag.added", {"tag": tag}) for tag in "ab"], "other tags"),
        (
            rule("w", on_field("price"), {"do": "notify", "text": "Now {{ new }}"}),
            [("field.changed", {"field": "price", "new": new}) for new in (1, 2)],
            "correction",
        ),
        (rule("w", None, "notify", triggers=[on("a"), on("b")]), [("a", {}), ("b", {})], "another's"),
        (CHASE, [("ticket.opened", {}), ("ticket.closed", {}), ("ticket.opened", {})], "no timer is left"),
    ],
)
def test_what_is_noted_is_lost_and_each_remedy_keeps_it(workflow, events, words):
    (note,) = notes(workflow)
    assert words in note.detail
    for remedy in ({"preset": "adaptive"}, {"give_back": True} if workflow is CHASE else WINDOWS_OFF):
        assert completed(workflow, events, remedy) == completed(workflow, events, {}) + 1
        assert notes(workflow, policy=remedy) == []


@pytest.mark.parametrize(
    "workflow",
    [
        rule("w", on_tag("a"), "notify"),
        rule("w", on_field("stage"), "notify"),
        rule("w", on_field("stage", new="won"), {"do": "notify", "text": "{{ new }}"}),
        rule("w", on("message.received", text="STOP"), "notify"),
        rule("w", on("field.changed") | {"throttle": "1h"}, "notify"),
        ANSWER | {"status": "draft"},
        ANSWER | {"guards": {"debounce": "10s"}},
        ANSWER | {"guards": {"in_window": "latest"}},
        ANSWER | {"guards": {"cooldown": "1h", "dedup": False, "burst": False}},
        CHASE | {"triggers": [on("record.created")]},
        CHASE | {"steps": [{"do": "notify"}]},
    ],
)
def test_a_true_repeat_or_a_drop_on_purpose_gets_no_note(workflow):
    assert notes(workflow) == []


def test_workflows_share_a_note_that_names_the_windows_in_force():
    (note,) = notes(*(ANSWER | {"id": f"w{n}"} for n in range(30)), policy={"preset": "adaptive", "dedup": "5m"})
    assert len(note.workflows) == 30
    assert note.detail.endswith(
        "25 more: `dedup` (5m) can drop a customer's second message. To keep such work, set `guards: {dedup: off}`."
    )


@pytest.mark.parametrize(
    "workflow",
    [
        rule("w", on("x", owner="{{ user }}"), "notify"),
        rule("w", on("x"), "notify", conditions={"not": {"{{ owner }}": "ann"}}),
        rule("w", on("x"), {"do": "branch", "if": {"owner": {"in": ["{{ user }}"]}}, "then": [{"do": "notify"}]}),
    ],
)
def test_a_placeholder_in_a_condition_is_noted(workflow):
    assert [note.kind for note in notes(workflow)] == ["placeholder"]


def test_ids_that_no_uri_can_hold_are_noted():
    (note,) = notes(*(rule(name, on("x"), "notify") for name in ("my rule", "größe", "10%", "a/b:c_1.2", "a%20b")))
    assert (note.kind, note.workflows) == ("id", ("my rule", "größe", "10%"))
