from datetime import date

import pytest

from flowbrake.client import changes

ABOUT = {"workspace": "acme", "source": "user:ann", "subject": "deal:42"}


def said(old, new, **options):
    return [(event.type, event.data) for event in changes(old, new, **ABOUT, **options)]


def test_a_new_row_is_created_and_one_that_is_gone_is_archived():
    assert said(None, {"stage": "open"}) == [("record.created", {"stage": "open"})]
    assert said({"stage": "open"}, None) == [("record.archived", {})]
    assert said(None, None) == []


def test_a_changed_row_gives_the_whole_of_it_and_then_each_change():
    new = {"stage": "won", "owner": "ann", "amount": 5, "tags": ["b", "c", "c"]}
    assert said({"stage": "open", "owner": "ann", "tags": ["a", "b"]}, new) == [
        ("record.updated", new),
        ("field.changed", {"field": "stage", "old": "open", "new": "won"}),
        ("field.changed", {"field": "amount", "old": None, "new": 5}),
        ("tag.removed", {"tag": "a"}),
        ("tag.added", {"tag": "c"}),
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"a": 1, "b": 2}, {"a": 1.0}),
        ({"a": (1, 2)}, {"a": [1, 2]}),
        ({"a": float("nan")}, {"a": float("nan")}),
        ({"a": date(2026, 1, 5)}, {"a": "2026-01-05"}),
        ({"a": {"x": 1, "y": 2}}, {"a": {"y": 2, "x": 1}}),
        ({"tags": ["b", "a"]}, {"tags": {"a", "b"}}),
        ({"tags": None}, {"tags": []}),
    ],
)
def test_rows_that_the_engine_could_not_tell_apart_give_nothing(old, new):
    assert said(old, new) == []


@pytest.mark.parametrize(("old", "new"), [(1, True), ([{"x": 0}], [{"x": False}]), ([1], [1, 2]), ("a", None)])
def test_a_small_difference_is_a_change(old, new):
    assert said({"a": old}, {"a": new})[1:] == [("field.changed", {"field": "a", "old": old, "new": new})]


def test_the_tags_may_have_another_name_and_text_is_no_list_of_tags():
    assert said({}, {"labels": ["a"]}, tags="labels")[1:] == [("tag.added", {"tag": "a"})]
    assert said({}, {"tags": "a"})[1:] == [("field.changed", {"field": "tags", "old": None, "new": "a"})]


def test_each_event_has_the_attributes_and_an_id_of_its_own():
    row = {"a": [1]}
    events = changes({}, row, **ABOUT, party="bo@example.com", id="v7")
    row["a"].append(2)
    assert [(each.id, each.party) for each in events] == [("v7:0", "bo@example.com"), ("v7:1", "bo@example.com")]
    assert events[0].data == {"a": [1]}
    assert len({each.id for each in changes({}, row, **ABOUT)}) == 2
