"""A command that changes a workflow says how many running executions that cancels, and can be told not to."""

import pytest

from tests.support.engine import DAY, Driver, flow, say, wait
from tests.support.rules import hand_off

OLD = flow(wait("1h"), say("first"), wait("1d", id="long"), say("second", id="end"))
EDITED = flow(wait("5m"), wait("1h"), say("first"), wait("1d", id="long"), say("second", id="end"))


@pytest.fixture(params=[3, 1500], ids="{} waiting".format)
def waiting(request):
    """So many stand where the edit is unsafe, one of them in a hand-off. Two more stand where it is safe."""
    acme = Driver(OLD, flow(hand_off("w"), id="caller", trigger="call"), breaker="off", hourly_caps="off")
    acme.pings("ab")
    acme.send("call", 7200)
    acme.command("workflow.start", workflow="w", subjects=list(range(request.param - 1)))
    return acme, request.param


def test_the_answer_says_how_many_were_canceled(waiting):
    acme, number = waiting
    said = acme.publish(EDITED)
    [answer] = said.data("command.accepted")
    assert answer["cancels"] == said.tally["canceled/unsafe_edit"] == number
    assert answer["detail"] == f"`w` is at version 2, which cancels {number:,} running executions"


def test_a_dry_run_counts_and_changes_nothing(waiting):
    acme, number = waiting
    for said, cancels in (
        (acme.publish(EDITED, dry_run=True), number),
        (acme.command("workflow.delete", workflow="w", dry_run=True), number + 2),
    ):
        assert [(it["type"], it["data"]["cancels"]) for it in said] == [("command.accepted", cancels)]
    assert acme.until(3 * DAY).texts.count("second") == number + 2


def test_more_than_max_cancels_is_refused(waiting):
    acme, number = waiting
    assert acme.publish(EDITED, max_cancels=number - 1).answer == "would_cancel"
    assert acme.command("workflow.delete", workflow="w", max_cancels=number).answer == "would_cancel"
    assert acme.publish(EDITED, max_cancels=number, expected_version=1).answer == "accepted"


def test_a_count_goes_on_after_a_restart_and_keeps_its_place_among_the_inputs(waiting):
    acme, number = waiting
    acme.publish(EDITED, finish=False)
    acme.reopen()
    assert acme.ping(subject="after").entries[-1]["version"] == 2
    assert acme.said.data("command.accepted")[-1]["cancels"] == number


def test_a_safe_edit_cancels_nothing(waiting):
    [answer] = waiting[0].publish(OLD | {"priority": "low"}, max_cancels=0).data("command.accepted")
    assert "cancels" not in answer


def test_a_dry_run_can_assume_another_policy():
    acme, needy = Driver(), flow(wait("1h", calendar="desk"))
    assert acme.publish(needy, dry_run=True).answer == "invalid_definition"
    assert acme.publish(needy, dry_run=True, policy={"calendars": {"desk": {}}}).answer == "accepted"
    assert acme.publish(needy, policy={"calendars": {"desk": {}}}).answer == "bad_arguments"


def test_a_stale_deletion_or_policy_is_refused():
    acme = Driver(OLD, dedup="1h")
    assert acme.command("workflow.delete", workflow="w", expected_version=2).answer == "version_conflict"
    assert acme.command("policy.set", policy={}, expected_policy={"dedup": "2h"}).answer == "version_conflict"
    assert acme.command("policy.set", policy={}, expected_policy={"dedup": "1h"}).answer == "accepted"


def test_the_facts_keep_the_last_ten_versions_until_the_workflow_is_deleted():
    acme = Driver()
    for number in range(12):
        acme.publish(flow(say(str(number))))
    assert {fact["data"]["version"] for fact in acme.facts.values()} == set(range(3, 13))
    acme.command("workflow.delete", workflow="w")
    assert {fact["type"] for fact in acme.facts.values()} == {"workflow.deleted"}
