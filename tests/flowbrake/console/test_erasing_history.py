"""What an erasure leaves of a history, whichever way the engine's outputs reach it."""

import random
import sqlite3
from contextlib import closing

import orjson
import pytest

from flowbrake.console.history import LogFilter
from flowbrake.console.history.erasure import erasures
from flowbrake.processors.model.names import ERASED
from tests.support.engine import Driver
from tests.support.histories import Fed

ANN, SECRET = "ann@example.org", "her-own-words"
REPLY = {
    "id": "reply",
    "triggers": [{"event": "ticket"}],
    "steps": [
        {"do": "send_email", "text": "{{ event.data.text }}"},
        {"do": "notify", "subject": "{{ event.data.about }}", "text": "{{ event.data.text }}"},
        {"do": "wait", "for": "1d"},
        {"do": "notify", "subject": "{{ event.data.about }}", "text": "later"},
    ],
}
NO_WINDOWS = {"dedup": False, "hourly_caps": False, "breaker": False}
FACTS = ("workflow.published", "policy.changed", "record.erased", "workspace.deleted")


def ticket(engine, subject, text, about="team:1", **more):
    return engine.send("ticket", subject=subject, data={"text": text, "about": about}, **more)


def fail(engine, step, error):
    result = {"step": step["id"], "ok": False, "error": error}
    return engine.send("step.result", subject=None, workspace=step["workspace"], data=result)


def steps_in(said):
    return [output for output in said if output["topic"] == "step-executions"]


def finish(history):
    while sweep := history.erasures.next_sweep({}):
        list(sweep.slices())
        sweep.finish()
    assert all(history.erasures.blank())


def in_order(history, said):
    history.take(said)


def one_by_one(history, said):
    for output in said:
        history.take([output])


def by_topic(*topics):
    def feed(history, said):
        facts = [output | {"topic": "workspace-facts"} for output in said if output["type"] in FACTS]
        for topic in topics:
            history.take([output for output in [*said, *facts] if output["topic"] == topic])
            finish(history)

    return feed


TOPICS = ("execution-log", "step-executions", "notifications", "workspace-facts")
WAYS = {"at once": in_order, "one by one": one_by_one}
WAYS |= {f"{TOPICS[n]} first": by_topic(*TOPICS[n:], *TOPICS[:n]) for n in range(4)}
WAYS |= {"backwards": by_topic(*TOPICS[::-1])}


@pytest.fixture(params=WAYS)
def fed(request, tmp_path):
    with closing(Fed(tmp_path / "history.sqlite", by_topic=request.param not in ("at once", "one by one"))) as history:

        def feed(engine):
            WAYS[request.param](history, engine.said)
            finish(history)
            return history

        yield feed


def in_files(history):
    return b"".join(file.read_bytes() for file in history.path.parent.glob("history.sqlite*"))


def sent(history, workspace="acme"):
    events = [item.event for item in history.of(workspace).steps(limit=1000).items]
    return [(step["subject"], step["data"]["params"]["text"]) for step in events]


@pytest.mark.parametrize("by", ["subject", "party"])
def test_a_name_s_own_work_goes_and_another_s_loses_only_the_name(fed, by):
    engine = Driver(REPLY, **NO_WINDOWS)
    own = ticket(engine, ANN, SECRET) if by == "subject" else ticket(engine, "ticket:1", SECRET, party=ANN)
    fail(engine, steps_in(own)[0], f"bounced: {SECRET}")
    ticket(engine, "ticket:2", "for her", about=ANN)
    other = ticket(engine, "ticket:3", f"cc {ANN}, jo.{ANN.upper()}")
    for number in range(5):
        fail(engine, steps_in(other)[0] | {"id": f"{steps_in(other)[0]['id']}{number}"}, f"no {ANN}")
    engine.command("workflow.pause", id=f"for {ANN}", workflow="reply", source=f"user:{ANN}")
    engine.command("record.erase", at=1, **{by: ANN})
    fail(engine, steps_in(own)[1], f"late: {SECRET}")
    assert any(output["topic"] == "notifications" and ANN in str(output) for output in engine.said)

    history = fed(engine)

    kept = f"cc {ERASED}, jo.{ANN.upper()}"
    assert sent(history) == [("ticket:2", "for her"), ("ticket:3", kept), ("team:1", kept)]
    assert SECRET.encode() not in in_files(history) and ANN.encode() not in in_files(history)
    acme = history.of("acme")
    assert [item.event["subject"] for item in acme.log(LogFilter(reason="erased")).items] == [ERASED]
    assert len(acme.log(LogFilter(type="record.erased")).items) == len(acme.notifications().items) == 1
    assert sum(each.executions for each in acme.standing()) == 2
    assert acme.workflow("reply").pause


def test_an_address_is_found_in_a_script_that_has_no_spaces(fed):
    engine = Driver(REPLY)
    ticket(engine, "ticket:1", f"请联系{ANN}谢谢")
    engine.command("record.erase", party=ANN)
    assert {text for _, text in sent(fed(engine))} == {f"请联系{ERASED}谢谢"}


def test_what_a_colleague_set_going_stays_without_their_name(fed):
    engine = Driver(REPLY, **NO_WINDOWS)
    ticket(engine, "ticket:1", "waits", source=f"user:{ANN}")
    engine.command("workflow.pause", workflow="reply")
    ticket(engine, "ticket:2", "is held", source=f"user:{ANN}")
    engine.command("workflow.start", workflow="reply", subjects=["ticket:3"], source=f"user:{ANN}")
    engine.command("record.erase", at=1, party=ANN)

    history = fed(engine)

    assert ANN.encode() not in in_files(history)
    assert sent(history) == [("ticket:1", "waits"), ("team:1", "waits")]
    assert sum(each.executions for each in history.of("acme").standing()) == 3


def test_what_begins_afterwards_and_other_workspaces_stay(fed):
    engine = Driver(REPLY, **NO_WINDOWS)
    engine.install("other", REPLY)
    ticket(engine, "7", "old")
    ticket(engine, "7", "other's", workspace="other")
    ticket(engine, "8", "7 more", about="7", party="7")
    engine.command("record.erase", subject="7")
    ticket(engine, "7", "new, in the same millisecond")
    engine.until(2 * 86_400)

    history = fed(engine)

    assert [text for subject, text in sent(history) if subject == "7"] == ["new, in the same millisecond", "later"]
    assert ("8", "7 more") in sent(history) and ("team:1", "old") not in sent(history)
    assert len(sent(history, "other")) == 3
    assert len(history.of("acme").log(LogFilter(subject="7")).items) == 2


def test_a_deleted_workspace_leaves_only_the_note_of_that_in_every_table_and_can_begin_again(fed):
    engine = Driver(REPLY | {"id": "private"}, hourly_caps={"email": 1}, dedup="77s")
    engine.install("other", REPLY)
    fail(engine, steps_in(ticket(engine, "private:1", "private"))[0], "private")
    ticket(engine, "private:2", "private", party="private@example.org")
    ticket(engine, "ticket:9", "other's", workspace="other")
    engine.command("workspace.pause", id="private")
    engine.command("workspace.delete", at=1, id="goodbye")
    engine.publish(REPLY)
    ticket(engine, "ticket:1", "new")

    history = fed(engine)

    acme = history.of("acme")
    assert [table for table, rows in history.tables().items() if "private" in str(rows)] == []
    assert b"private" not in in_files(history)
    assert acme.log().items[0].event["type"] == "workspace.deleted" and acme.answer("goodbye")
    assert (list(acme.workflows()), acme.policy(), acme.stop()) == (["reply"], {}, None)
    assert acme.notifications().items == []
    assert [text for _, text in sent(history) + sent(history, "other")] == ["new", "new", "other's", "other's"]
    assert [(each.workflow, each.executions) for each in acme.standing()] == [("reply", 1)]


def test_every_table_is_one_that_an_erasure_knows_how_to_clear(tmp_path):
    """A new table must have its rows' `seq` or `workspace`, and no text that could hold a name unless it has `seq`."""
    Fed(path := tmp_path / "history.sqlite").close()
    with closing(sqlite3.connect(path)) as file:
        query = "SELECT t.name, c.name, c.type FROM sqlite_schema AS t, pragma_table_info(t.name) AS c"
        columns = file.execute(f"{query} WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'").fetchall()
    numbered = {table for table, column, _ in columns if column == "seq"}
    of_a_workspace = {table for table, column, _ in columns if column == "workspace"}
    texts = {(table, column) for table, column, kind in columns if kind != "INTEGER" and table not in numbered}
    the_engine_s_words = {
        "workspace",
        "workflow",
        "execution",
        "type",
        "status",
        "reason",
        "outcome",
        "meter",
        "remedy",
    }
    assert {table for table, _ in texts} - of_a_workspace == {"positions"}
    assert {table for table, column in texts if column not in the_engine_s_words} == {
        *("positions", "answers", "facts", "versions", "names"),
    }


def test_no_copy_stays_in_a_file_that_was_long_written_without_secure_delete(tmp_path, monkeypatch):
    monkeypatch.setattr(erasures, "PAGES_AT_ONCE", 50)
    engine, chance = Driver(REPLY, **NO_WINDOWS), random.Random(1)
    for number in range(1500):
        subject = ANN if number % 5 == 0 else f"a{chance.getrandbits(32):x}"
        ticket(engine, subject, "x" * chance.choice([1, 100, 900]), at=number)
    with closing(Fed(tmp_path / "history.sqlite")) as history:
        history.take(engine.said)
    with closing(sqlite3.connect(history.path)) as file:
        file.executescript("PRAGMA secure_delete = OFF; DELETE FROM steps WHERE seq % 3 = 0 OR seq % 2000 < 1000")
    with closing(Fed(history.path)) as history:
        others = [item for item in history.of("acme").log(limit=9999).items if ANN.encode() not in item.body]
        history.take(engine.command("record.erase", subject=ANN))
        finish(history)
        assert ANN.encode() not in in_files(history)
        assert history.of("acme").log(limit=len(others)).items == others
    with closing(sqlite3.connect(history.path)) as file:
        assert file.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize("layout", ["page_size = 1024; PRAGMA auto_vacuum = INCREMENTAL", "page_size = 65536"])
def test_a_file_that_an_operator_has_laid_out_anew_is_blanked_and_stays_whole(tmp_path, layout):
    Fed(path := tmp_path / "history.sqlite").close()
    with closing(sqlite3.connect(path)) as file:
        file.executescript(f"PRAGMA journal_mode = DELETE; PRAGMA {layout}; VACUUM; PRAGMA secure_delete = OFF")
        bodies = [(SECRET if number % 2 else "x") * 30 for number in range(6000)]
        file.executemany("INSERT INTO notifications VALUES (NULL, 'acme', 0, ?)", zip(bodies))
        file.execute("INSERT INTO steps VALUES (1, 'acme', 0, ?)", [SECRET])
        file.executescript("DELETE FROM notifications WHERE seq % 2 = 0 OR seq > 3000; DELETE FROM steps WHERE seq = 1")
    with closing(Fed(path)) as history:
        finish(history)
        assert SECRET.encode() not in in_files(history)
    with closing(sqlite3.connect(path)) as file:
        assert file.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert file.execute("SELECT body FROM notifications").fetchall() == [("x" * 30,)] * 1500


def test_a_long_reader_puts_the_blanking_off_and_stops_nothing(tmp_path):
    engine = Driver(REPLY)
    ticket(engine, ANN, SECRET)
    with closing(Fed(tmp_path / "history.sqlite")) as history, closing(sqlite3.connect(history.path)) as backup:
        history.take(engine.said)
        backup.executescript("BEGIN; SELECT * FROM log")
        history.take(engine.command("record.erase", subject=ANN))
        blanking = history.erasures.blank()
        assert [next(blanking), next(blanking)] == [True, False]
        backup.rollback()
        assert all(blanking)


def test_a_mark_that_the_engine_did_not_write_is_passed_over(tmp_path):
    engine = Driver(REPLY)
    ticket(engine, ANN, SECRET)
    forged = engine.said[-1] | {"type": "workspace.deleted", "data": orjson.loads('{"serial": [1]}')}
    with closing(Fed(tmp_path / "history.sqlite")) as history:
        history.take([*engine.said, forged])
        finish(history)
        assert len(sent(history)) == 2
