"""Finding things by any part of their names, in a history that is long enough to have an index."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from flowbrake.console.history import name_index, search
from flowbrake.processors.model.limits import DAY
from tests.support.engine import Driver
from tests.support.histories import Fed

REMIND = {
    "id": "remind",
    "triggers": [{"event": "overdue"}],
    "steps": [
        {"id": "own", "do": "notify", "to": ["Books@desk.test", 7, "desk" * 100]},
        {"id": "dun", "do": "send_email", "subject": "{{ event.data.payer }}"},
    ],
}
FILL = {"id": "fill", "triggers": [{"event": "ping"}], "steps": [{"do": "add_tag", "tag": "x"}]}
NO_LIMITS = {"hourly_caps": False, "breaker": False}
ODD = 'Straße:ÉCOLE/İzmir\n100%_"\\'


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    """The old names lie in spans that are complete, and the new ones in the span that is still open."""
    engine = Driver(REMIND, FILL, **NO_LIMITS)
    engine.install("other", REMIND)
    engine.send("overdue", id="Evt-Old", subject="invoice:9", party="Ann@Example.org", data={"payer": "contact:7"})
    engine.send("overdue", subject=ODD, data={"payer": ODD})
    engine.send("overdue", workspace="other", subject="invoice:99", party="anna", data={"payer": "contact:7"})
    engine.pings([f"contact:7{n}" for n in range(4200)], at=86_400)
    engine.send("overdue", id="Evt-New", subject="invoice:10", party="ann@example.org", data={"payer": "contact:7"})
    path = tmp_path_factory.mktemp("search") / "history.sqlite"
    with closing(Fed(path)) as history:
        for start in range(0, len(engine.said), 1000):
            history.take(engine.said[start : start + 1000])
    return path, engine


@pytest.fixture
def history(told, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "SECONDS", 600)
    with closing(Fed(shutil.copy(told[0], tmp_path))) as history:
        yield history


def find(history, text, workspace="acme", **options):
    return {kind: names for kind, names in history.of(workspace).search.find(text, **options).names.items() if names}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (" VOICE:", {"record": ["invoice:10", "invoice:9"]}),
        ("N@exam", {"party": ["ann@example.org", "Ann@Example.org"]}),
        ("DESK", {"recipient": ["Books@desk.test"]}),
        ("evt-", {"event": ["Evt-New", "Evt-Old"]}),
        *((text, {"record": [ODD]}) for text in ("STRASSE", "école", "e\N{COMBINING ACUTE ACCENT}cole", "IZMIR")),
        *((text, {"record": [ODD]}) for text in ("%", "_", '"\\', "r\n1")),
        ("invoice:99", {}),
        ("9invoice", {}),
        (" ", {}),
    ],
)
def test_any_part_of_a_name_finds_it_in_any_case_and_in_its_own_workspace_only(history, text, found):
    assert find(history, text) == found


def test_an_execution_is_found_by_its_id_or_a_part(history, told):
    oldest = told[1].said.entries[0]["execution"]
    assert find(history, oldest.upper()) == find(history, oldest[22:34]) == {"execution": [oldest]}
    assert find(history, oldest, "other") == {}


def test_a_whole_match_comes_first_however_many_later_names_have_it(history):
    found = history.of("acme").search.find("CONTACT:70", limit=3)
    assert (found.names["record"], found.too_many) == (["contact:70"], [])
    found = history.of("acme").search.find("CONTACT:71", limit=3)
    assert (found.names["record"], found.too_many) == (["contact:71", "contact:71999", "contact:71998"], ["record"])


def test_a_search_that_runs_out_of_time_goes_on_where_it_stopped(history, monkeypatch):
    monkeypatch.setattr(search, "SECONDS", -1)
    pages = [history.of("acme").search.find("o", limit=10_000)]
    while pages[-1].next:
        pages.append(history.of("acme").search.find("o", after=pages[-1].next, limit=10_000))
    assert "invoice:9" not in pages[0].names["record"]
    assert {"invoice:9", "Ann@Example.org", "Evt-Old"} <= {n for p in pages for kind in p.names.values() for n in kind}


def test_a_record_has_the_steps_that_other_records_aimed_at_it(history):
    aimed_at = history.of("acme").search.steps_aimed_at
    first = aimed_at("contact:7", limit=1)
    second = aimed_at("contact:7", limit=1, before=first.next)
    assert [item.event["data"]["event"] for item in first.items + second.items] == ["Evt-New", "Evt-Old"]
    assert second.next is None
    assert aimed_at("invoice:9").items == aimed_at(ODD).items == []


def test_a_recipient_has_the_steps_that_were_addressed_to_it(history):
    addressed_to = history.of("acme").search.steps_addressed_to
    assert [item.event["subject"] for item in addressed_to("Books@desk.test").items] == ["invoice:10", ODD, "invoice:9"]
    assert addressed_to("contact:7").items == []


def test_a_party_and_an_event_lead_to_their_executions(history):
    naming = history.of("acme").search.entries_naming
    assert [item.event["subject"] for item in naming("party", "Ann@Example.org").items] == ["invoice:9"]
    assert [item.event["subject"] for item in naming("event", "Evt-New").items] == ["invoice:10"]
    assert naming("party", "anna").items == naming("party", "invoice:9").items == []


def test_a_span_that_loses_a_row_while_it_is_being_indexed_does_not_get_the_name_back(told, tmp_path, monkeypatch):
    read = name_index.lines_in

    def read_and_then_expire(query, span):
        found = list(read(query, span))
        monkeypatch.undo()
        history.expire_all(told[1].engine.clock - DAY // 2)
        return found

    with closing(Fed(tmp_path / "history.sqlite")) as history:
        monkeypatch.setattr(name_index, "lines_in", read_and_then_expire)
        history.take(told[1].said)
        assert "invoice:9" not in str(history.tables()["names"])
        monkeypatch.setattr(search, "SECONDS", 600)
        assert find(history, "evt-new") == {"event": ["Evt-New"]}


def test_a_name_goes_with_its_last_entry(history, told):
    history.expire_all(told[1].engine.clock - DAY // 2)
    assert find(history, "invoice") == {"record": ["invoice:10"]}
    assert "invoice:9" not in str(history.tables())


def test_a_history_from_before_the_index_is_searched_at_once_and_then_indexed(told, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "SECONDS", 600)
    with closing(sqlite3.connect(path := shutil.copy(told[0], tmp_path))) as file:
        file.executescript("DROP TABLE names; DROP TABLE name_reach; DROP TABLE stale_spans")
    with closing(Fed(path)) as history:
        assert find(history, "evt-old") == {"event": ["Evt-Old"]}
        history.expire_all(0)
        assert "evt-old" in str(history.tables()["names"])
        assert find(history, "evt-old") == {"event": ["Evt-Old"]}
