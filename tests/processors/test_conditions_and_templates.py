"""The one grammar of `where`, `conditions` and `if`, and the filling of placeholders."""

import pytest

from tests.support.engine import Driver, ask, branch, flow, refusal, say

DATA = {
    "n": 1,
    "yes": True,
    "text": "Hello",
    "digits": "10",
    "null": None,
    "tags": ["vip", 1],
    "deal": {"amount": 1000, "owner": {"name": "Zoë"}},
    "trap": "{{ n }}",
}
HOLDS = [
    {},
    {"n": 1.0, "text": "Hello"},
    {"deal.amount": {"gte": 1000, "lte": 1000, "gt": 999.5, "lt": 1001}},
    {"deal.owner.name": {"eq": "Zoë"}},
    {"tags": ["vip", 1]},
    {"null": None},
    {"null": {"exists": True}},
    {"text": {"lt": "a"}},
    {"digits": {"lt": "9"}},
    {"deal.owner.name": {"gt": "Zoz"}},
    {"text": {"in": [1, "Hello"]}},
    {"text": {"contains": "ell", "starts_with": "He"}},
    {"tags": {"contains": "vip"}},
    {"gone": {"ne": 1, "exists": False}},
    {"text.deeper": {"exists": False}},
    {"yes": {"ne": 1}},
    {"digits": {"ne": 10}},
    {"all": []},
    {"any": [{"n": 2}, {"all": [{"n": 1}, {"not": {"yes": False}}]}]},
    {"not": {"n": 1, "text": "other"}},
    {"not": {"gone": {"gt": 0}}},
    {"event.source": "contact:kim", "event.subject": "r", "event.type": "ping", "event.data.n": 1},
    {"event.party": {"exists": False}},
]
FAILS = [
    {"n": 1, "text": "hello"},
    {"n": True},
    {"yes": 1},
    {"yes": {"gte": 1}},
    {"yes": {"in": [1]}},
    {"tags": {"contains": True}},
    {"tags": ["vip", True]},
    {"tags": {"contains": "vi"}},
    {"digits": 10},
    {"digits": {"gt": 1}},
    {"digits": {"contains": 1}},
    {"n": {"lt": "2"}},
    {"n": {"starts_with": "1"}},
    {"n": {"contains": 1}},
    {"deal.amount": {"gt": 1000}},
    {"deal.amount": {"gte": 1, "lt": 1000}},
    {"null": {"lt": 1}},
    {"gone": None},
    {"gone": {"exists": True}},
    {"gone": {"lte": 0}},
    {"gone": {"in": [None]}},
    {"gone": {"contains": ""}},
    {"gone": {"starts_with": ""}},
    {"any": []},
    {"any": [{"n": 1}], "text": "other"},
    {"source": "contact:kim"},
]


@pytest.mark.parametrize("clause", HOLDS + FAILS, ids=str)
def test_a_clause_means_the_same_in_each_place(clause):
    acme = Driver(
        flow(say("where"), id="a", trigger={"event": "ping", "where": clause}),
        flow(say("conditions"), id="b", conditions=clause),
        flow(branch(clause, [say("if")], [say("else")]), id="c"),
    )
    holds = any(clause is each for each in HOLDS)
    assert acme.ping(source="contact:kim", data=DATA).texts == (["where", "conditions", "if"] if holds else ["else"])


def test_the_entry_names_the_clause_that_failed_and_the_value():
    entry = Driver(flow("notify", conditions={"n": 1, "deal.amount": {"gt": 2500}})).ping(data=DATA).entry
    assert entry["reason"] == "conditions"
    assert all(word in entry["detail"] for word in ("deal.amount", "2500", "1000"))


def test_a_saved_answer_hides_the_events_data():
    steps = ask(save_as="text"), branch({"text": "Bye", "n": 1}, [say("{{ text }} {{ event.data.text }} {{ n }}")])
    acme = Driver(flow(*steps))
    acme.ping(conversation="c", data=DATA)
    assert acme.send("message.received", conversation="c", data={"text": "Bye", "n": 2}).texts == ["Bye Hello 1"]


@pytest.mark.parametrize(
    ("written", "filled"),
    [
        ("{{text}}, {{  deal.owner.name }}!", "Hello, Zoë!"),
        ("<{{ gone }}{{ text.deeper }}{{ null }}>", "<>"),
        ("{{ gone }}", ""),
        ("{{ n }}", 1),
        ("{{ yes }}", True),
        ("{{ null }}", None),
        ("{{ deal.owner }}", {"name": "Zoë"}),
        (" {{ n }}", " 1"),
        ("{{ n }}{{ n }}", "11"),
        ("is {{ yes }}", "is true"),
        ("{{ trap }}", "{{ n }}"),
        ("{{ trap }} and {{ n }}", "{{ n }} and 1"),
        ("={{ n + 1 }}{{ text.upper() }}{{ text.__class__ }}", "="),
        ("{{ event.subject }}/{{ event.workspace }}", "r/acme"),
        ({"list": ["{{ n }}", 2, {"to": "{{ text }}"}]}, {"list": [1, 2, {"to": "Hello"}]}),
    ],
    ids=str,
)
def test_a_parameter_is_filled_in(written, filled):
    params = Driver(flow({"do": "notify", "value": written})).ping(data=DATA).step["data"]["params"]
    assert repr(params) == repr({"value": filled})


def test_one_executions_values_never_show_in_anothers():
    acme = Driver(flow({"do": "notify", "to": ["{{ name }}"]}))
    acme.ping(subject="a", data={"name": "Kim"})
    assert acme.ping(subject="b").step["data"]["params"] == {"to": [""]}


@pytest.mark.parametrize(
    ("clause", "named"),
    [({"n": {"gtee": 1}}, "`gte`"), ({"n": {"in": "abc"}}, "a list"), ({"any": {"n": 1}}, "a list")],
)
def test_a_clause_that_could_never_hold_is_refused(clause, named):
    assert named in refusal(flow("notify", conditions=clause))
