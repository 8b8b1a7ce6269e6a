"""The editor's form, as any program may send it."""

import html
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest

from flowbrake.console.history import History
from flowbrake.console.pages.editing.documents import Clash, merge
from flowbrake.console.pages.editing.starters import STARTERS
from flowbrake.console.server import HISTORY_FILE
from tests.support.buttons import paused_with, post
from tests.support.console import Serve, accepted, command, publish
from tests.support.workers import eventually

TEXT = 'id: note\nsteps:\n  - {do: notify, text: "Grüße"}\n'


def press(client, text, query=None, path="/edit", **fields):
    return client.post(path, params=query, data={"text": text, "base": "{}", **fields})


def choices(page):
    return [html.unescape(value) for value in re.findall(r'name="choice" value="([^"]*)"', page.text)]


@pytest.mark.parametrize("template", STARTERS)
def test_a_template_draws_no_warning_and_runs_on_the_event_that_is_made_for_it(owner, template):
    assert "There are none" in owner.post("/edit", params={"template": template}).text
    tried = owner.post("/edit", params={"template": template}, data={"do": "try"}).text
    assert re.search(r"this text</span> on record:1\s*<span[^>]*>(completed|canceled)", tried)
    assert "(empty)" not in tried


def test_the_event_that_is_made_meets_each_comparison_and_leaves_answers_to_the_trial(owner):
    text = """
    id: note
    triggers: [{event: message.received, where: {age: {lt: 3}}}]
    conditions: {total: {gt: 100}, coupon: {exists: false}}
    steps:
      - {do: ask_question, text: "{{ total }} for {{ who.name | upper }}{{ coupon }}?", save_as: said}
      - {do: notify, text: "[{{ said }}] on {{ event.subject }}"}
    """
    tried = html.unescape(press(owner, text, do="try").text)
    assert "101 for <NAME>?" in tried and "[] on record:1" in tried


def verdicts(client):
    page = client.get("/compare", params={"workflow": "mail~v1-1"}).text
    return {verdict: int(n) for verdict, n in re.findall(r"<dt>([a-z ]+)</dt><dd><b>(\d+)", page) if int(n)}


def test_a_comparison_outlasts_what_later_becomes_of_many_executions(owner):
    paused_with(owner, 0)
    publish(owner, id="mail~v1-1", status="shadow", conditions={"never": True})
    post(owner, range(400))
    accepted(command(owner, "held.discard", workflow="mail"))
    eventually(lambda: not owner.get("/v1/status").json()["unfinished"], "the discard")
    assert verdicts(owner) == {"different": 400}


def test_waits_of_different_lengths_are_not_the_same(owner):
    publish(owner, steps=[{"do": "wait", "for": "{{ live }}"}])
    publish(owner, id="mail~v1-1", status="shadow", steps=[{"do": "wait", "for": "2d"}])
    for n, length in enumerate(("2d", "3d")):
        post(owner, [n], data={"live": length})
    eventually(lambda: verdicts(owner).keys() <= {"same", "different"}, "the shadow")
    assert verdicts(owner) == {"same": 1, "different": 1}


def test_a_review_says_that_a_pause_and_its_held_work_stay(owner):
    paused_with(owner, 3)
    page = press(owner, "id: mail\nconditions: {a: 1}\nsteps: []", {"workflow": "mail"}, base='{"version": 1}')
    said = " ".join(page.text.split())
    assert "It stays paused" in said and "3 held executions will not be tested against" in said


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        '  - id: note\n    steps: [{do: notify, text: "Grüße"}]',
        '{\n\t"steps": [{"text": "Gr\\u00fc\\u00dfe", "do": "notify"}],\n\t"id": "note"\n}',
    ],
    ids=["saved on Windows", "copied from a file", "JSON with tabs"],
)
def test_a_text_is_read_as_people_paste_it_and_a_second_press_acts_once(owner, text):
    choice = choices(press(owner, TEXT))[0]
    assert [press(owner, text, choice=choice).status_code for _ in range(2)] == [303, 303]
    stored = owner.get("/v1/workflows/note").json()
    assert (stored["version"], stored["definition"]["steps"]) == (1, [{"do": "notify", "text": "Grüße"}])


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "must be a mapping"),
        ("workspace: acme\nworkflows: []", 1, "one workflow"),
        ("steps: []\nid: mail", 2, "another workflow has the id"),
        ("id: a\nsteps:\n- {do: wait, for: 1h, calendar: office}", 3, "office"),
        ("id: a\nsteps: [" + "1," * 20_000 + "]", 2, "10,000 values"),
        ("id: " + "a" * 600_000, 1, "512 KiB"),
        ("a: &a " + "x" * 100_000 + "\nb: [" + "*a," * 9 + "]", 1, "512 KiB"),
    ],
    ids=lambda given: str(given)[:20],
)
def test_a_text_that_cant_be_taken_is_told_by_line(owner, text, line, words):
    publish(owner)
    (mistake,) = press(owner, text, path="/edit/check").json()
    assert mistake["line"] == line and words in mistake["message"]


def test_a_stored_workflow_opens_as_a_text_that_changes_nothing(owner):
    odd = ["007", "1e3", "no", "a\r\nb", " lead", "two\nlines\n\n", "\x85", "</textarea>", "", None, 1.0, {}]
    publish(owner, steps=[{"do": "notify", "odd": odd, "<<": "key"}])
    text = html.unescape(
        re.search(r'name="text"[^>]*>\n(.*?)</textarea>', owner.get("/edit?workflow=mail").text, re.S)[1]
    )
    page = press(owner, text.replace("\n", "\r\n"), {"workflow": "mail"}, base='{"version": 1}')
    assert "The text changes nothing" in page.text


def test_a_workspace_runs_one_trial_at_a_time(serve, owner):
    most = 0
    with ThreadPoolExecutor() as pool:
        trials = [pool.submit(press, owner, TEXT, do="try") for _ in range(2)]
        while not all(trial.done() for trial in trials):
            assert owner.get("/v1/workflows").status_code == 200
            most = max(most, len(psutil.Process(serve.process.pid).children()))
    assert most == 1
    assert all("What would follow" in trial.result().text or trial.result().status_code == 503 for trial in trials)


def test_edits_are_merged_by_key_and_by_the_ids_of_steps():
    a, b = {"id": "a", "text": "x"}, {"id": "b", "text": "x"}
    base = {"mode": "once", "steps": [a, b]}
    mine, theirs = {"steps": [a | {"text": "mine"}, b]}, base | {"steps": [a, {"id": "c"}, b]}
    assert merge(base, mine, theirs) == {"steps": [a | {"text": "mine"}, {"id": "c"}, b]}
    with pytest.raises(Clash):
        merge(base, mine, base | {"steps": [b]})


def test_what_the_servers_file_set_is_known_also_in_a_history_from_before_that_was_noted(tmp_path):
    file = tmp_path / "workspace.yaml"
    file.write_text("workspace: acme\npolicy: {preset: adaptive}\nworkflows: [{id: note, steps: []}]")
    with Serve(tmp_path, file) as server:
        assert "The next <code>flowbrake serve</code>" in server.client("agent").get("/edit?workflow=note").text
    with closing(sqlite3.connect(server.data / HISTORY_FILE)) as connection, connection:
        assert connection.execute("DELETE FROM facts WHERE name = 'filed'").rowcount == 2
    with closing(History(server.data / HISTORY_FILE)) as history:
        assert [history.of("acme").filed(each) for each in ("", "note")] == [("flowbrake serve", True)] * 2
