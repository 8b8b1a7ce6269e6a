"""What `check` makes of `ignore_case`, `same_as`, `matches` and filters."""

import random

import pytest

from tests.support.engine import Driver, branch
from tests.support.rules import on, rule, tag, warnings


def any_case(**operators):
    return {**operators, "ignore_case": True}


@pytest.mark.parametrize(
    ("added", "heard", "loops"),
    [
        ("VIP", any_case(eq="vip"), True),
        ("VIP", any_case(eq="gold"), False),
        ("VIP", any_case(ne="vip"), False),
        ("Tier-{{ n }}", any_case(starts_with="TIER-1"), True),
        ("Tier-{{ n }}", any_case(starts_with="plan"), False),
        ("tier-1", {"matches": r"-\d"}, True),
        ("tier-1", {"matches": "TIER"}, False),
        ("tier-1", any_case(matches="TIER"), True),
        ("tier-{{ n }}", {"matches": "gold$"}, True),
        ("vip", {"same_as": "wanted"}, True),
        ("tier-{{ n }}", {"same_as": "wanted"}, True),
        ("{{ n | upper }}", "VIP", True),
        ("tier-{{ n | default('1') }}", "tier-1", True),
        ("tier-{{ n | default('1') }}", "vip", False),
    ],
    ids=str,
)
def test_a_loop_is_found_unless_it_cannot_close(added, heard, loops):
    assert bool(warnings("loop", rule("r", on("tag.added", tag=heard), tag(added)))) == loops


def clash(one, other):
    twins = [rule(f"w{n}", on("ping", **where), "send_email") for n, where in enumerate((one, other))]
    return bool(warnings("double_message", *twins))


@pytest.mark.parametrize(
    ("one", "other", "wanted"),
    [
        ({"t": any_case(eq="billing")}, {"t": any_case(eq="sales")}, False),
        ({"t": any_case(eq="billing")}, {"t": "BILLING"}, True),
        ({"t": any_case(eq="billing")}, {"t": {"ne": "billing"}}, True),
        ({"t": any_case(contains="a")}, {"not": {"t": any_case(contains="A")}}, False),
        ({"t": {"matches": r"^\d+$"}}, {"t": {"matches": "7"}}, True),
        ({"t": {"matches": r"^\d+$"}}, {"t": {"in": ["a", "b"]}}, False),
        ({"t": {"matches": "a+"}}, {"not": {"t": {"matches": "a+"}}}, False),
        ({"t": {"same_as": "u"}}, {"t": "x"}, True),
        ({"t": {"same_as": "u"}}, {"not": {"t": {"same_as": "u"}}}, False),
    ],
    ids=str,
)
def test_two_workflows_clash_unless_no_event_starts_both(one, other, wanted):
    assert clash(one, other) == wanted


def test_whatever_starts_two_workflows_was_foreseen():
    chance, words, met = random.Random(14), ["a", "A", "ab", "Ab", "ß", "SS"], 0

    def condition():
        word = chance.choice(words)
        tests = dict.fromkeys(("eq", "ne", "contains", "starts_with", "gt", "lte"), word)
        tests |= {"in": [word, "b"], "matches": f"^{word}+$", "same_as": "u"}
        clause = {"t": dict(chance.sample(list(tests.items()), 1), ignore_case=chance.random() < 0.6)}
        return chance.choice([clause, clause, {"not": clause}])

    for _ in range(300):
        one, other = {"all": [condition(), condition()]}, condition()
        acme = Driver(rule("both", on("ping", all=[one, other]), "notify"))
        if any(acme.ping(data={"t": word, "u": "ab"}) for word in [*words, "aa", "ss", "B"]):
            met += 1
            assert clash(one, other), (one, other)
    assert met > 50


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ({"text": "{{ name | title }}"}, "can't read the placeholder `{{ name | title }}`"),
        ({"text": "{{ | upper }}"}, "A path comes first"),
        ({"to": ["{{ n + 1 }}"]}, "Nothing but a filter is evaluated"),
        ({"text": "{{ name.upper() }}"}, "Nothing but a filter is evaluated"),
        ({"text": "{{ tags[0] | upper }}"}, "Nothing but a filter is evaluated"),
        ({"text": "{{ nick or name }}"}, "Nothing but a filter is evaluated"),
        ({"text": "Hi {{ name }, {{ x }}"}, "can't read a placeholder in `{{ name },`"),
        ({"text": "{{ }}"}, "passes it on as it is"),
        ({"text": "{{ first name }} {{ e-mail }} {{ a.0.b/c }} {{ now | date('%F (%a)') }}"}, None),
        ({"body": '{"a": {"b": {{ n | default(0) }}}}'}, None),
        ({"retry": 3}, "only passes `retry` on to the host"),
        ({"save_as": "crm"}, "on a `try` around it"),
        ({"do": "try", "action": {"do": "notify", "retries": 2}}, "beside its `action`"),
        ({"do": "try", "action": {"do": "notify", "text": "{{ n + 1 }}"}, "retries": 2, "save_as": "a"}, "can't read"),
        ({"do": "ask_question", "text": "?", "save_as": "answer"}, None),
        (branch({"a": "{{ n + 1 }}"}, [{"do": "notify", "text": "{{ n * 2 }}"}]), "step notify-1 can't read"),
        (branch({"title": {"contains": "x"}, "ignore_case": True}, []), "beside the operator"),
    ],
    ids=str,
)
def test_what_is_not_read_as_it_looks_is_a_slip(step, said):
    found = warnings("slip", rule("r", on("x"), {"do": "notify", **step}))
    assert [said in it.detail for it in found] == ([True] if said else [])
