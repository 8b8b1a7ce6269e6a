"""`ask_number`, `ask_choice` and `pick`."""

import random

import pytest

from tests.support.engine import DAY, Driver, flow, refusal, say, without_windows

NUMBER = {"do": "ask_number", "text": "?", "min": -1, "max": 5000, "save_as": "a"}
CHOICE = {"do": "ask_choice", "text": "?", "options": ["Yes", "Not now", "Straße", 3], "save_as": "a"}
UNFIT = "started the usual workflow"


def answer(question, text):
    acme = without_windows(flow(question, say("{{ a }}")), flow(say(UNFIT), id="usual", trigger="message.received"))
    acme.ping(conversation="c")
    [said] = acme.send("message.received", source="contact", conversation="c", data={"text": text}).texts
    return said


@pytest.mark.parametrize(
    ("text", "saved"),
    [
        *[(text, 4) for text in ("4", " 4\r\n", "4.", "4!", "+4", "4.0", "\uff14", "\u0664", "4\ufe0f\u20e3", 4)],
        *[("4.5", 4.5), ("4,5", 4.5), ("-1", -1), ("5000", 5000), ("0", 0)],
        *[(text, UNFIT) for text in ("5001", "-2", "1,000", "4 or 5", "4/5", "nan", "1e3", "1_0", "", None, True, [4])],
    ],
)
def test_a_number(text, saved):
    found = answer(NUMBER, text)
    assert (found, type(found)) == (saved, type(saved))


@pytest.mark.parametrize(
    ("text", "saved"),
    [(" yes! ", "Yes"), ("NOT  NOW", "Not now"), ("strasse", "Straße"), ("3", 3), ("1", UNFIT), ("yes, but", UNFIT)],
)
def test_a_choice(text, saved):
    assert answer(CHOICE, text) == saved


@pytest.mark.parametrize("seed", range(40))
def test_any_reply_is_a_number_within_the_bounds_or_is_not_taken(seed):
    chance = random.Random(seed)
    found = answer(NUMBER, "".join(chance.choices("0123459.,-+ e²½٣\u2212", k=chance.randint(1, 5))))
    assert found == UNFIT or -1 <= found <= 5000


def test_the_host_gets_an_ordinary_question_which_stays_open_after_a_reply_that_does_not_fit():
    acme = without_windows(flow(NUMBER, say("{{ a }}")), flow(CHOICE, say("{{ a }}"), id="x"))
    first, second = acme.ping(conversation="c").steps
    assert (first["type"], first["data"]["params"]) == ("step.ask_question", {"text": "?", "min": -1, "max": 5000})
    assert (second["type"], second["data"]["params"]["options"]) == ("step.ask_question", CHOICE["options"])
    replies = [acme.send("message.received", conversation="c", data={"text": text}) for text in ("eh", "yes", "2")]
    assert [said.texts for said in replies] == [[], ["Yes"], [2]]


def pick(choices, **more):
    return flow({"do": "pick", "from": choices, "save_as": "who", **more}, say("{{ who }}"))


def test_a_pick_takes_turns_across_records_restarts_and_edits():
    acme = Driver(pick(["ann", "bob", "cy"]))
    acme.pings("abcd")
    acme.reopen()
    acme.until(100 * DAY)
    acme.publish(pick(["ann", "{{ event.subject }}"]))
    acme.pings("ef")
    assert acme.said.texts == ["ann", "bob", "cy", "ann", "e", "ann"]


def test_a_pick_from_the_events_list():
    acme = Driver(pick("{{ team }}"))
    assert acme.pings("ab", data={"team": [1, 2]}).texts == [1, 2]
    assert acme.ping(data={"team": []}).state == "failed/nothing_to_pick"


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (NUMBER | {"min": 6000}, "`min` is more than `max`"),
        (CHOICE | {"options": ["Yes", "yes"]}, "two options differ in no more than case"),
        (CHOICE | {"options": ["{{ a }}"]}, "can't have a placeholder"),
        (CHOICE | {"options": [True]}, "options[0]"),
        ({"do": "pick", "from": [], "save_as": "a"}, "`from` takes a list"),
        ({"do": "pick", "from": ["a"]}, "`save_as` is missing"),
    ],
)
def test_a_wrong_step_is_refused(step, words):
    assert words in refusal(flow(step))
