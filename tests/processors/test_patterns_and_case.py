"""`ignore_case`, `same_as` and `matches`."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.engine import Driver, ask, branch, flow, goal, refusal, say, without_windows
from tests.support.rules import on

SEEDED = settings(derandomize=True, max_examples=150, deadline=None, database=None)
DATA = {
    "n": 1,
    "yes": True,
    "null": None,
    "title": "My INVOICE 2041\nThanks",
    "street": "Straße",
    "tags": ["VIP", 1],
    "owner": "Zoë",
    "deal": {"owner": "ZOË", "by": "Zoë", "n": 1.0, "tags": ["vip", 1], "flags": ["VIP", True], "null": None},
}


def any_case(**operators):
    return {**operators, "ignore_case": True}


HOLDS = [
    {"street": any_case(eq="STRASSE")},
    {"owner": any_case(ne="zoe")},
    {"gone": any_case(ne="x", exists=False)},
    {"title": any_case(contains="Invoice", starts_with="MY ")},
    {"tags": any_case(contains="Vip")},
    {"tags": any_case(contains=1, eq=["vIp", 1])},
    {"owner": any_case(**{"in": ["ann", "ZOË"]})},
    {"owner": any_case(**{"in": [*"ABCDEFGHIJ", "zOë"]})},
    {"owner": any_case(gt="a", lte="ZOË")},
    {"owner": any_case(contains="Ë"), "street": any_case(contains="SS")},
    {"owner": {"same_as": "deal.by"}},
    {"owner": any_case(same_as="deal.owner")},
    {"tags": any_case(same_as="deal.tags")},
    {"n": {"same_as": "deal.n"}},
    {"null": {"same_as": "deal.null"}},
    {"deal": {"same_as": "event.data.deal"}},
    {"not": {"gone": {"same_as": "lost"}}},
    {"title": {"matches": r"INVOICE \d{4}\b"}},
    {"title": {"matches": "(?m)^Thanks$"}},
    {"owner": any_case(matches="^zoË$")},
    {"owner": {"matches": r"^\pL{2,30}$"}},
    {"owner": {"matches": "^...$"}},
]
FAILS = [
    {"street": {"eq": "straße", "ignore_case": False}},
    {"owner": any_case(ne="ZOË")},
    {"tags": any_case(contains="vi")},
    {"n": any_case(eq="1")},
    {"gone": any_case(contains="")},
    {"owner": any_case(lt="a")},
    {"owner": {"same_as": "deal.owner"}},
    {"owner": {"same_as": "Zoë"}},
    {"n": {"same_as": "yes"}},
    {"tags": {"same_as": "deal.flags"}},
    {"deal": {"same_as": "event.data"}},
    {"gone": {"same_as": "lost"}},
    {"null": {"same_as": "gone"}},
    {"title": {"matches": "invoice"}},
    {"title": {"matches": "^Thanks"}},
    {"all": [{"title": any_case(matches="my")}, {"title": {"matches": "my"}}]},
    {"n": {"matches": "1"}},
    {"tags": {"matches": "VIP"}},
    {"gone": {"matches": ""}},
    {"ignore_case": True},
]


def holds(clause, **data):
    return Driver(flow("notify", conditions=clause)).ping(data=data).state == "completed"


@pytest.mark.parametrize(
    ("clause", "wanted"), [(it, True) for it in HOLDS] + [(it, False) for it in FAILS], ids=lambda it: str(it)
)
def test_a_clause_means_the_same_in_each_place(clause, wanted):
    acme = Driver(
        flow(say("where"), id="a", trigger={"event": "ping", "where": clause}),
        flow(say("conditions"), id="b", conditions=clause),
        flow(branch(clause, [say("if")], [say("else")]), id="c"),
    )
    assert acme.ping(data=DATA).texts == (["where", "conditions", "if"] if wanted else ["else"])


def test_the_entry_names_both_values_of_same_as():
    entry = Driver(flow("notify", conditions={"owner": {"same_as": "deal.owner"}})).ping(data=DATA).entry
    assert entry["detail"] == '`owner same_as deal.owner` does not hold: owner is "Zoë", deal.owner is "ZOË"'


def test_each_goal_of_a_crowd_compares_with_its_own_answer():
    steps = ask(save_as="code"), goal("paid", where={"n": 1, "ref": {"same_as": "code"}}), say("{{ code }}")
    acme = without_windows(flow(*steps))
    for n in range(40):
        acme.ping(conversation=f"c{n}")
        acme.send("message.received", conversation=f"c{n}", source="contact", data={"text": f"k{n}"})
    assert acme.send("paid", data={"n": 1, "ref": "k37"}).texts == ["k37"]


@pytest.mark.parametrize(
    ("operators", "said"),
    [
        ({"matches": "(a"}, "missing )"),
        ({"matches": "(?<!re: )x"}, "no lookaround"),
        ({"matches": r"(a)\1"}, "no backreference"),
        ({"matches": r"\p{Klingon}"}, "Klingon"),
        ({"matches": "a{1000}" * 20}, "too large"),
        ({"matches": r"\pL{900}"}, "too large"),
        ({"matches": "[" + r"\pL" * 51 + "]"}, "more than 50 classes"),
        ({"matches": "[" + "a" * 10_000 + "]"}, "the limit is 10,000"),
        ({"matches": 5}, "takes text"),
        ({"match": "a"}, "did you mean `matches`?"),
        ({"regex": "a"}, "`same_as`"),
        ({"same_as": ""}, "takes a path"),
        ({"same_as": "{{ owner }}"}, "no braces"),
        ({"eq": "a", "ignore_case": "yes"}, "true or false"),
        ({"ignore_case": True}, "beside an operator"),
    ],
    ids=lambda it: str(it)[:30],
)
def test_a_wrong_operand_is_refused_and_nothing_is_printed(operators, said, capfd):
    assert said in refusal(flow("notify", conditions={"title": operators}))
    assert capfd.readouterr().err == ""


def test_the_patterns_of_a_workflow_are_bounded_together():
    def seeking(count):
        return flow(*(branch({"any": [{"t": {"matches": f"{k}-{n}"}} for n in range(count)]}, []) for k in "ab"))

    assert refusal(seeking(400)) is None
    assert "patterns would take more than 32 MiB" in refusal(seeking(600))


@pytest.mark.timeout(60)
def test_a_pattern_that_would_backtrack_for_ever_is_answered():
    assert not holds({"text": {"matches": "^(a+)+$"}}, text="a" * 400_000 + "!")


@pytest.mark.parametrize(
    ("clause", "small", "large"),
    [
        ({"a": {"matches": "x|a[ab]{900}c"}}, "x", "ab" * 50_000),
        ({"a": {"matches": "x|a[ab]{900}c"}}, "x" * 50_000, "é" * 50_000),
        ({"all": [{"a": any_case(ne="x")}] * 50}, ["y"], ["y"] * 50_000),
        ({"all": [{"a": any_case(ne="x"), "b": any_case(ne="x")}] * 300}, "é", "é" * 100_000),
        ({"all": [{"a": {"same_as": "a"}}] * 50}, [[0]], [[0] * 100_000]),
        ({"all": [{"a": {"same_as": "a"}}] * 9000}, "x", "x" * 200_000),
    ],
    ids=["pattern", "pattern by the byte", "folded list", "folded text", "same list", "same text"],
)
def test_what_grows_with_the_event_counts_against_the_budget(clause, small, large):
    acme = without_windows(flow("notify", conditions=clause))
    assert acme.ping(data={"a": small}).state == "completed"
    assert acme.ping(data={"a": large, "b": "y"}).state == "failed/over_budget"


@pytest.mark.parametrize(
    "clause",
    [
        {"any": [{"text": any_case(contains=f"Word{n}x")} for n in range(1000)]},
        {"text": any_case(matches="|".join(f"{n}word{n}x" for n in range(950, 1000)))},
        {"text": {"matches": r"\pL{4}999\pL"}},
    ],
    ids=["keywords", "pattern", "letters"],
)
def test_a_long_mail_may_be_searched(clause):
    acme = without_windows(flow("notify", trigger=on("ping", **clause)))
    assert acme.ping(data={"text": "lörem ipsum " * 10_000 + "999WORD999X"}).state == "completed"


ATOMS = st.sampled_from(["a", "B", "é", ".", "[ab]", "[^a]", r"\.", "^"])
PATTERNS = st.recursive(
    ATOMS,
    lambda inner: (
        st.builds("{}{}".format, inner, inner)
        | st.builds("({}|{})".format, inner, inner)
        | st.builds("({}){}".format, inner, st.sampled_from(["*", "+", "?", "{2}", "{1,2}?"]))
    ),
    max_leaves=6,
)


@SEEDED
@given(PATTERNS, st.text("aAbBéÉ.\n", max_size=6), st.booleans())
def test_a_pattern_finds_what_python_finds(pattern, text, ignore_case):
    wanted = re.search(pattern, text, re.IGNORECASE if ignore_case else 0) is not None
    assert holds({"text": {"matches": pattern, "ignore_case": ignore_case}}, text=text) == wanted


@SEEDED
@given(st.text(r"ab()[]{}|*+?\^$.,-:<=!0129pPQEé", max_size=12))
def test_any_pattern_is_refused_by_its_place_or_runs(pattern):
    workflow = flow(branch({"text": {"matches": pattern}}, []))
    if (refused := refusal(workflow)) is None:
        assert Driver(workflow).ping(data={"text": pattern}).state == "completed"
    else:
        assert refused.startswith("steps[0].if.text.matches: ")


CASED = st.text("sSßẞΣςİi", max_size=3)


@SEEDED
@given(st.sampled_from(["eq", "ne", "contains", "starts_with", "lt", "gte"]), CASED, CASED)
def test_ignoring_case_is_comparing_both_sides_folded(name, text, operand):
    wanted = holds({"text": {name: operand.casefold()}}, text=text.casefold())
    assert holds({"text": any_case(**{name: operand})}, text=text) == wanted
