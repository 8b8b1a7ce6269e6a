"""What Health lists of two robots in one workflow, from the log of a real engine."""

from contextlib import closing

import pytest

from flowbrake.console.history import History, Record
from flowbrake.console.pages.alarms import Alarms
from flowbrake.console.pages.situation import Situation
from flowbrake.processors.model.clock import parse_time
from flowbrake.simulator import simulate

LATER = parse_time("2027-01-01T00:00:00Z")
WHOLE = {"workflow": "answer", "reason": "loop"}


def robots(by):
    """Each answer draws a new ticket, with only that one attribute in common."""
    tickets = {}
    for name in "ab":
        whom = {"source": name} if by == "event_source" else {"source": "api:desk", by: name}
        tickets[name] = {"type": name, "subject": name + ":{n}", **whom}
    steps = [{"do": "branch", "if": {"robot": "a"}, "then": [{"do": "send_email"}], "else": [{"do": "notify"}]}]
    tickets["a"]["data"] = {"robot": "a"}
    return {
        "policy": {"preset": "adaptive", "loop": {"by": "conversation" if by == "conversation" else "party"}},
        "workflows": [{"id": "answer", "triggers": [{"event": name} for name in tickets], "steps": steps}],
        "world": {
            "reactions": [
                {"step": step, "after": "1m", "event": ticket}
                for step, ticket in zip(("send_email", "notify"), tickets.values(), strict=True)
            ]
        },
        "timeline": [{"at": "0s", "event": {**ticket, "subject": name}} for name, ticket in tickets.items()],
        "until": "3h",
    }


def matters(history):
    alarms = Alarms(Situation(history.of("demo"), LATER))
    (alarm,) = alarms.standing
    return alarms.matters(alarm, 3)


@pytest.mark.parametrize("by", ["party", "conversation", "event_source"])
def test_each_pair_is_counted_apart_and_the_work_stays_listed_when_its_notifications_are_gone(tmp_path, by):
    outputs = []
    simulate(robots(by), on_output=outputs.append)
    with closing(History(tmp_path / "history.sqlite")) as history:
        history.fold(Record("log", n, topic, value) for n, (topic, _, value, _) in enumerate(outputs))
        listed = sorted(matters(history), key=lambda matter: matter.only.get(by, ""))
        assert [(each.only, each.executions) for each in listed] == [({**WHOLE, by: name}, 1) for name in "ab"]

        history.expire(LATER)
        (whole,) = matters(history)
        assert (whole.only, whole.executions) == (WHOLE, 2)
        assert "they stopped until a held answer went out" in whole.evidence
