"""`policy.remember`, the trigger `when`, and waits that follow a field."""

import pytest

from tests.simulation.script import rows_of
from tests.support.engine import DAY, HOUR, KIB, MINUTE, Driver, ask, flow, lineage, say, seconds, stamp, wait
from tests.support.rules import WINDOWS_OFF, on, write

REMEMBER = ["status", "owner", "tags", "due", "custom.size"]
READ = flow(say("{{ record.status }}/{{ record.owner.name }}/{{ record.tags }}/{{ record.other }}"), id="read")


def desk(*workflows, **policy):
    return Driver(*workflows, remember=REMEMBER, **WINDOWS_OFF | policy)


def change(driver, field, new, at=None, **attributes):
    return driver.send("field.changed", at, data={"field": field, "new": new}, **attributes)


def when(status, length, *steps, id="w", **more):
    return flow(*steps or [say("fired")], id=id, trigger={"when": {"record.status": status}, "for": length, **more})


def test_fields_are_folded_from_events_that_match_no_trigger():
    acme = desk(READ)
    acme.send("record.created", data={"status": "new", "owner": {"name": "ann"}, "tags": ["a"], "other": 1})
    acme.send("record.updated", data={"owner": {"name": "bob"}})
    change(acme, "status", "open")
    for type, tag in (("added", "b"), ("added", "b"), ("removed", "a"), ("removed", "z")):
        acme.send(f"tag.{type}", data={"tag": tag})
    acme.reopen()
    assert acme.ping().texts == ['open/bob/["b"]/']
    assert acme.ping(subject="another").texts == ["///"]


def test_the_event_that_changes_a_field_sees_its_new_value_and_its_own_data_comes_first():
    acme = desk(flow(say("{{ record.custom.size }}"), trigger=on("field.changed", **{"record.status": "open"})), READ)
    change(acme, "custom.size", 3)
    assert change(acme, "status", "open").texts == [3]
    assert acme.ping(data={"record": {"status": "sent"}}).texts == ["sent///"]


def test_an_event_that_comes_again_undoes_nothing():
    acme = desk(READ)
    for id, status in (("1", "open"), ("2", "solved"), ("1", "open")):
        change(acme, "status", status, id=id)
    assert acme.ping().texts == ["solved///"]


def test_an_overtaken_import_undoes_no_later_change():
    acme = desk(READ)
    change(acme, "status", "solved", 10)
    acme.send("record.created", 5, lane="low", data={"status": "open", "owner": {"name": "ann"}})
    assert acme.ping().texts == ["solved/ann//"]


def test_a_value_that_is_too_large_is_missing_and_the_admin_is_told():
    acme = desk(READ)
    change(acme, "status", "open")
    acme.send("tag.added", data={"tag": "a"})
    change(acme, "status", "x" * 9 * KIB)
    acme.send("tag.added", data={"tag": "x" * 9 * KIB})
    assert (acme.ping().texts, acme.said.notices) == (['//["a"]/'], ["field_too_large"] * 2)


@pytest.mark.parametrize("ending", ["archived", "idle"])
def test_a_record_is_forgotten(ending):
    farewell = flow(say("was {{ record.status }}"), id="farewell", trigger="record.archived")
    acme = desk(READ, farewell, when("open", "9d"), remember_for="30d")
    before = rows_of(acme.store).keys()
    change(acme, "status", "open")
    if ending == "archived":
        assert acme.send("record.archived", DAY).texts == ["was open"]
    else:
        assert acme.ping(29 * DAY).texts == ["fired", "open///"]
    assert acme.ping(62 * DAY).texts == ["///"]
    acme.until(100 * DAY)
    assert rows_of(acme.store).keys() == before


def test_a_record_with_any_events_is_not_idle():
    acme = desk(READ, remember_for="30d")
    change(acme, "status", "open")
    for month in range(1, 6):
        acme.send("unheard", month * 29 * DAY)
    assert acme.ping().texts == ["open///"]


def test_the_report_of_our_own_write_brings_no_archived_record_back():
    acme = desk(flow(write("status", "open"), id="writer"), when("open", "1h"))
    step = acme.ping().step
    acme.send("record.archived")
    change(acme, "status", "open", **lineage(step))
    assert acme.until(2 * HOUR) == []
    change(acme, "status", "open", source="user:ann")
    assert acme.until(DAY).texts == ["fired"]


def test_when_fires_once_each_time_that_it_has_held_so_long():
    acme = desk(when("pending", "3h"))
    for hours, status in ((0, "pending"), (2, "open"), (3, "pending"), (5, "pending"), (9, "pending"), (20, "open")):
        change(acme, "status", status, hours * HOUR)
        change(acme, "owner", hours)
        acme.reopen()
    change(acme, "status", "pending", 21 * HOUR)
    acme.until(9 * DAY)
    assert acme.said.times == [6 * HOUR, 24 * HOUR]


def test_when_with_no_length_fires_at_once_and_can_watch_for_what_is_missing():
    acme = desk(flow(say("{{ title }}"), trigger={"when": {"record.owner": {"exists": False}}}))
    assert acme.send("record.created", data={"title": "nobody's"}).texts == ["nobody's"]
    assert acme.send("record.created", subject="owned", data={"owner": "ann"}) == []


def test_when_reads_the_record_whatever_the_event_calls_its_data():
    acme = desk(when("open", 0))
    assert acme.send("record.created", data={"status": "new", "record": {"status": "open"}}) == []


def test_when_outlasts_the_memory_of_its_record():
    acme = desk(when("open", "9d", say("{{ record.status }}")), remember_for="1d")
    change(acme, "status", "open")
    acme.until(5 * DAY)
    assert acme.until(10 * DAY).texts == ["open"]


def test_when_counts_open_time_by_its_calendar():
    acme = desk(when("open", "10h", calendar="desk"), calendars={"desk": {"hours": {"mon-fri": "09:00-17:00"}}})
    change(acme, "status", "open")
    assert acme.until(9 * DAY).times == [DAY + 2 * HOUR]


def test_when_fails_in_the_log_if_its_calendar_is_gone():
    acme = desk(when("open", "1h", calendar="desk"), calendars={"desk": {}})
    change(acme, "status", "open")
    acme.command("policy.set", policy={"remember": ["status"]})
    assert acme.until(DAY).state == "failed/bad_time"


@pytest.mark.parametrize("preset", ["classic", "adaptive"])
def test_a_ring_of_whens_is_a_loop(preset):
    ring = [when("a", "3d", write("status", "b"), id="one"), when("b", "3d", write("status", "a"), id="two")]
    acme = Driver(*ring, remember=["status"], preset=preset)
    change(acme, "status", "a")
    for lap in (1, 2):
        step = acme.until(lap * 3 * DAY).step
        change(acme, "status", step["data"]["params"]["value"], **lineage(step))
    said = acme.until(30 * DAY)
    assert (said.state, said.entry["depth"]) == ("skipped/cycle", 3)


@pytest.mark.parametrize(
    ("source", "field", "guards", "depth"),
    [
        ("system:cdc", "status", {}, 2),
        ("user:ann", "status", {}, 1),
        ("system:cdc", "owner", {}, 1),
        ("system:cdc", "status", {"echo": "off"}, 1),
    ],
)
def test_a_whole_row_with_no_cause_gives_a_when_the_lineage_of_the_write_that_it_shows(source, field, guards, depth):
    rules = [when("a", "1d", write(field, "b"), id="one"), when("b", "1d", id="two") | {"guards": guards}]
    acme = Driver(*rules, remember=["status", "owner"])
    change(acme, "status", "a")
    subject = acme.until(DAY).step["subject"]
    acme.send("record.updated", subject=subject, source=source, data={"status": "b", "owner": "b"})
    assert acme.until(2 * DAY).entry["depth"] == depth


@pytest.mark.parametrize(("made", "state"), [(0, "completed"), (-30 * DAY, "held/old_news")])
def test_its_event_is_as_old_as_when_it_came(made, state):
    acme = desk(when("open", "5d"), preset="adaptive")
    change(acme, "status", "open", time=stamp(made))
    assert acme.until(5 * DAY).state == state


@pytest.mark.parametrize(
    ("edited", "times"),
    [(when("open", "5h"), [5 * HOUR]), (when("solved", "3h"), []), (when("open", "3h") | {"status": "draft"}, [])],
)
def test_when_keeps_to_an_edit(edited, times):
    acme = desk(when("open", "3h"))
    change(acme, "status", "open")
    acme.publish(edited, at=HOUR)
    assert acme.until(DAY).times == times


NARROWER = flow(say("fired"), trigger={"when": {"record.status": "open", "record.owner": {"ne": "x"}}, "for": "3h"})
LONGER_LIST = when("open", "3h") | {"triggers": [*when("new", 0)["triggers"], *when("open", "3h")["triggers"]]}


@pytest.mark.parametrize("edited", [NARROWER, LONGER_LIST, when("open", "3h") | {"status": "draft"}])
@pytest.mark.parametrize("edited_at", [HOUR, 4 * HOUR])
@pytest.mark.parametrize("is_touched", [False, True])
def test_an_edit_after_which_it_still_holds_neither_loses_nor_repeats_it(edited, edited_at, is_touched):
    acme = desk(when("open", "3h"))
    change(acme, "status", "open")
    for definition in (edited, edited | {"status": "published"}):
        acme.publish(definition, at=edited_at)
        if is_touched:
            change(acme, "due", 1)
    acme.until(DAY)
    assert acme.said.times == [3 * HOUR]


@pytest.mark.parametrize(("solved_at", "times"), [(2, [5]), (4, [3, 7])])
def test_a_new_condition_counts_from_when_it_came_true(solved_at, times):
    acme = desk(when("open", "3h"))
    change(acme, "status", "open")
    acme.publish(when("solved", "3h"), at=solved_at * HOUR)
    change(acme, "status", "solved")
    acme.until(DAY)
    assert acme.said.times == [hours * HOUR for hours in times]


def test_stages_of_one_condition_are_no_repeats_and_can_ask_in_the_records_conversation():
    stages = [{"when": {"record.status": "open"}, "for": f"{hours}h"} for hours in (1, 2, 4, 8)]
    acme = desk(flow(ask()) | {"triggers": stages}, preset="adaptive")
    acme.send("record.created", conversation="c")
    change(acme, "status", "open")
    assert [step["conversation"] for step in acme.until(DAY).steps] == ["c"] * 4


def test_what_a_weekend_has_bunched_up_is_no_flood():
    calendars = {"desk": {"hours": {"mon": "08:00-09:00"}}}
    acme = desk(when("new", 0, "send_email", calendar="desk"), preset="adaptive", calendars=calendars)
    for n in range(250):
        change(acme, "status", "new", n * 10 * MINUTE, subject=str(n))
    assert acme.said.steps == []
    acme.until(9 * DAY)
    assert (acme.said.tally, acme.said.notices) == ({"completed": 250}, [])


def test_when_does_not_answer_an_automatic_reply():
    acme = desk(when("new", 0), when("new", 0, "notify", id="file"))
    said = acme.send("record.created", data={"status": "new", "auto_reply": True})
    assert said.by_workflow == {"w": "skipped/auto_reply", "file": "completed"}


@pytest.mark.parametrize(("status", "state"), [("solved", "completed"), ("open", "skipped/lapsed")])
def test_a_held_start_runs_only_if_its_condition_has_held_since(status, state):
    acme = desk(when("solved", "1h"))
    acme.command("workflow.pause", workflow="w")
    change(acme, "status", "solved")
    change(acme, "status", status, 2 * HOUR)
    assert acme.command("workflow.resume", workflow="w").state == state


def test_a_thousand_whens_are_looked_at_in_slices_across_restarts():
    acme = desk(*(when("open", "1h", id=f"w{n}") for n in range(1000)), breaker=False)
    change(acme, "status", "open", finish=False)
    assert acme.engine.has_work
    acme.reopen()
    assert acme.until(DAY).tally == {"completed": 1000}


def test_a_costly_when_fails_alone():
    costly = {"any": [{"record.owner": {"contains": {"n": n}}} for n in range(2000)]}
    acme = desk(flow("notify", id="costly", trigger={"when": costly}), when("open", 0))
    said = acme.send("record.created", data={"status": "open", "owner": [0] * 4000})
    assert said.by_workflow == {"costly": "failed/over_budget", "w": "completed"}


@pytest.mark.parametrize(
    ("trigger", "words"),
    [
        (
            {"when": {"status": "open"}},
            "triggers[0].when: `when` reads the record, and no event: write `record.status`",
        ),
        ({"when": {"record.stage": "won"}}, "add `stage` to `policy.remember`"),
        ({"when": {"record.status": {"is": 1}}}, "triggers[0].when.record.status.is: unknown operator"),
        ({"when": {"record.status": 1}, "calendar": "desk"}, "triggers[0].calendar: unknown calendar `desk`"),
        ({"when": {"record.status": 1}, "for": "soon"}, 'triggers[0].for: "soon" is not a duration'),
        ({"when": {"record.status": 1}, "event": "ping"}, "a trigger has one of"),
        ({"when": {}}, "`when` takes a condition"),
        ({"for": "1h"}, "`when` is missing"),
    ],
)
def test_a_wrong_when_is_refused(trigger, words):
    [answer] = desk().publish(flow("notify", trigger=trigger)).data("command.rejected")
    assert words in answer["detail"]


def follower(**more):
    acme = desk(flow({"do": "wait", "until": "{{ record.due }}", "before": "1h", **more}, say("soon")))
    change(acme, "due", stamp(10 * HOUR))
    acme.ping()
    acme.reopen()
    return acme


@pytest.mark.parametrize(("due", "ends"), [(20 * HOUR, 19 * HOUR), (4 * HOUR, 3 * HOUR), (0, 2 * HOUR)])
def test_a_wait_follows_its_field(due, ends):
    acme = follower()
    said = change(acme, "due", stamp(due), 2 * HOUR)
    assert (said.states[0], seconds(said.entries[0]["until"])) == ("waiting", ends)
    acme.until(9 * DAY)
    assert acme.said.times == [ends]


@pytest.mark.parametrize(("due", "ends"), [(stamp(900 * DAY), 900 * DAY - HOUR), ("2026-01-07", DAY + 14 * HOUR)])
def test_a_wait_follows_to_a_far_time_or_a_date(due, ends):
    acme = follower()
    change(acme, "due", due)
    assert acme.until(1000 * DAY).times == [ends]


def test_a_wait_whose_field_moved_while_it_was_held_waits_again():
    acme = follower()
    acme.command("workflow.pause", workflow="w")
    change(acme, "due", stamp(3 * DAY), DAY)
    assert acme.command("workflow.resume", workflow="w").state == "waiting"
    change(acme, "due", stamp(4 * DAY))
    assert acme.until(9 * DAY).times == [4 * DAY - HOUR]


def test_a_wait_stays_for_another_field_another_record_or_the_same_time():
    acme = follower()
    assert change(acme, "status", 1) + change(acme, "due", 0, subject="s") + change(acme, "due", stamp(10 * HOUR)) == []


def test_a_wait_that_is_moved_into_the_past_can_stop():
    assert change(follower(if_past="stop"), "due", stamp(HOUR), MINUTE).state == "canceled/too_late"
    assert follower(if_past="stop").until(DAY).state == "completed"


@pytest.mark.parametrize(("then", "state"), [(None, "failed/bad_time"), (stamp(DAY), "completed")])
def test_a_wait_whose_field_is_cleared_sends_nothing_unless_it_is_set_again(then, state):
    acme = follower()
    assert change(acme, "due", None, HOUR) == []
    change(acme, "due", then, 2 * HOUR)
    assert acme.until(9 * DAY).state == state


def test_a_wait_for_a_remembered_length_keeps_the_length_that_it_began_with():
    acme = desk(flow(wait("{{ record.due }}"), say("done")))
    change(acme, "due", "2h")
    acme.ping()
    change(acme, "due", "5h", HOUR)
    assert acme.until(DAY).times == [2 * HOUR]
