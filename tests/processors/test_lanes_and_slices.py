"""What is low-priority work, and how large jobs are cut up so that others go on."""

import pytest

from tests.support.engine import HOUR, Driver, Said, flow, goal, lineage, say, spawn, wait, without_windows
from tests.support.rules import on

MANY = 1200  # several slices
RECORDS = [f"r{n}" for n in range(MANY)]
UNLIMITED = {"breaker": "off", "hourly_caps": "off"}


def is_low(step):
    assert step["topic"] == {"low": "step-executions-bulk", "regular": "step-executions"}[step["priority"]]
    return step["priority"] == "low"


def bulk_start(acme, subjects=RECORDS, **more):
    return acme.command("workflow.start", workflow="w", subjects=subjects, **more)


@pytest.mark.parametrize(
    ("priority", "start", "low"),
    [
        ("regular", lambda acme: acme.ping(), False),
        ("regular", lambda acme: acme.command("workflow.start", workflow="w", subject="r"), False),
        ("regular", lambda acme: acme.ping(priority="low"), True),
        ("regular", lambda acme: acme.ping(lane="low", priority="regular"), True),
        ("regular", lambda acme: bulk_start(acme, ["r"]), True),
        ("low", lambda acme: acme.ping(), True),
        ("low", lambda acme: acme.command("workflow.start", workflow="w", subject="r"), True),
    ],
)
def test_low_priority_passes_through_waits_children_causes_and_echoes(priority, start, low):
    acme = without_windows(
        flow(wait(60), spawn("child"), {"do": "add_tag", "tag": "vip"}, priority=priority),
        flow("notify", id="child", trigger="tag.added"),
    )
    start(acme)
    first = acme.until(60).steps[0]
    acme.send("tag.added", data={"tag": "vip"})
    acme.send("tag.added", priority="regular", **lineage(first))
    assert [is_low(step) for step in acme.said.steps] == [low] * 4


def test_a_low_workflow_leaves_the_others_on_its_event_regular():
    said = Driver(flow("notify", id="a", priority="low"), flow("notify", id="b")).ping()
    assert [is_low(step) for step in said.steps] == [True, False]


def test_a_low_event_that_wakes_a_regular_execution_leaves_it_regular():
    acme = Driver(flow(goal("paid"), "notify"))
    acme.ping()
    assert not is_low(acme.send("paid", lane="low").step)


def test_released_work_is_paced_but_stays_regular():
    acme = Driver(flow("notify"))
    acme.command("workflow.pause", workflow="w")
    acme.ping()
    assert not is_low(acme.command("workflow.resume", workflow="w").step)


def test_a_bulk_start_runs_each_record_in_order_as_a_cascade_of_its_own():
    said = bulk_start(Driver(flow(say("{{ offer }}")), **UNLIMITED), data={"offer": "sale"})
    assert (said.records, set(said.texts)) == (RECORDS, {"sale"})
    assert len({entry["cascade"] for entry in said.entries}) == MANY


def releasing(acme):
    acme.command("workflow.pause", workflow="w")
    bulk_start(acme)
    return acme.command("workflow.resume", workflow="w", finish=False)


@pytest.mark.parametrize("begin", [lambda acme: bulk_start(acme, finish=False), releasing])
def test_live_work_overtakes_a_bulk_start_or_a_release_which_goes_on_after_a_restart(begin):
    acme = Driver(flow("notify"), **UNLIMITED)
    assert 0 < len(begin(acme).steps) < MANY / 2
    assert acme.ping(subject="live", finish=False).records == ["live"]
    assert 0 < len(acme.slice().steps) < MANY / 2
    acme.reopen()
    acme.until(0)
    assert [record for record in acme.said.records if record != "live"] == RECORDS


@pytest.mark.parametrize(
    "cancel",
    [
        lambda acme: acme.command("execution.cancel", workflow="w", finish=False),
        lambda acme: acme.publish(flow(wait(60, id="other"), "notify"), finish=False),
    ],
    ids=["command", "edit"],
)
def test_a_large_cancellation_lets_other_workspaces_by_and_touches_nothing_that_came_after_it(cancel):
    acme = Driver(flow(wait(60), "notify"), **UNLIMITED)
    acme.install("other", flow("notify"))
    bulk_start(acme)
    assert len(cancel(acme).entries) < MANY / 2
    assert acme.ping(workspace="other", finish=False).state == "completed"
    acme.ping(60, subject="later", finish=False)
    acme.reopen()
    assert acme.until(HOUR).records == ["later"]


def test_a_pile_of_timers_comes_before_its_workspaces_next_input_but_not_before_anothers():
    acme = Driver(flow(wait(60), "notify"), flow("notify", id="live", trigger="live"), **UNLIMITED)
    acme.install("other", flow("notify"))
    bulk_start(acme)
    assert len(acme.send("live", 61, subject="live", finish=False).steps) < MANY / 2
    assert acme.ping(62, workspace="other", finish=False).times == [62]
    acme.until(HOUR)
    own = Said(step for step in acme.said.steps if step["workspace"] == "acme")
    assert (own.records, own.times) == ([*RECORDS, "live"], [60] * MANY + [61])


def test_workspaces_with_backlogs_take_turns():
    acme = Driver(flow("notify"), **UNLIMITED)
    acme.install("other", flow("notify"), **UNLIMITED)
    bulk_start(acme, finish=False)
    arguments = {"workflow": "w", "subjects": RECORDS}
    acme.send("workflow.start", lane="commands", workspace="other", subject=None, data=arguments, finish=False)
    assert {step["workspace"] for _ in range(2) for step in acme.slice().steps} == {"acme", "other"}


def test_an_event_with_many_to_cancel_still_cancels_them_all_before_it_starts_anything():
    acme = without_windows(flow(wait(60), cancel_on=[on("ping")]), **UNLIMITED)
    bulk_start(acme, ["r"] * MANY)
    assert acme.ping().states == ["canceled/cancel_on"] * MANY + ["waiting"]


@pytest.mark.parametrize(
    ("type", "reason"), [("execution.cancel", "canceled/manual"), ("workflow.delete", "canceled/unsafe_edit")]
)
def test_a_cancellation_covers_the_records_that_a_bulk_start_has_not_reached(type, reason):
    acme = Driver(flow(wait(60), "notify"), **UNLIMITED)
    bulk_start(acme, finish=False)
    acme.command(type, workflow="w", finish=False)
    acme.until(HOUR)
    assert acme.said.tally == {reason: MANY}


@pytest.mark.parametrize(
    "cancel",
    [
        lambda acme, record: acme.command("execution.cancel", workflow="w", subject=record, finish=False),
        lambda acme, record: acme.send("record.archived", subject=record, finish=False),
        lambda acme, record: acme.send("opted_out", subject=record, finish=False),
    ],
    ids=["command", "archive", "cancel_on"],
)
def test_so_do_any_number_of_cancellations_of_single_records(cancel):
    acme = Driver(flow(wait(60), "notify", cancel_on=[on("opted_out")]), **UNLIMITED)
    bulk_start(acme, finish=False)
    for record in RECORDS[-200:]:
        cancel(acme, record)
    assert acme.until(HOUR).records == RECORDS[:-200]


def test_but_not_a_bulk_start_that_came_after_it():
    acme = Driver(flow("notify"), **UNLIMITED)
    bulk_start(acme, finish=False)
    acme.send("record.archived", subject=RECORDS[-1], finish=False)
    bulk_start(acme, RECORDS[-1:], finish=False)
    acme.until(HOUR)
    assert acme.said.tally == {"completed": MANY, "canceled/record_archived": 1}


def test_the_sweep_leaves_a_cancellation_until_the_bulk_start_has_reached_its_record():
    acme = Driver(flow("notify"), **UNLIMITED)
    bulk_start(acme, finish=False)
    acme.send("record.archived", subject=RECORDS[-1], finish=False)
    acme.send("unheard", HOUR, finish=False)
    while acme.engine.sweep(acme.engine.clock):
        pass
    acme.until(HOUR)
    assert acme.said.records == RECORDS[:-1]
