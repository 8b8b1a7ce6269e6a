"""The tutorial of docs/helpdesk.md, in real django-helpdesk, from a Friday afternoon to the Tuesday after."""

import email.policy
import json
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from datetime import datetime, timedelta
from email.message import EmailMessage
from pathlib import Path

import pytest

from flowbrake.files import Document
from tests.support.broker import free_ports
from tests.support.clocks import WrongClock
from tests.support.console import Serve, read_all
from tests.support.workers import eventually

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/helpdesk"
PAGE = (ROOT / "docs/helpdesk.md").read_text(encoding="utf-8")

OPEN, REOPENED, RESOLVED, CLOSED = 1, 2, 3, 4
AS_AN_AGENT = """
from django.contrib.auth.models import User
from django.test import Client
from helpdesk.models import Ticket

browser = Client(SERVER_NAME="localhost")
browser.force_login(User.objects.get(username="ann"))
for pk, changes in {updates}.items():
    assert browser.get(f"/tickets/{{pk}}/").status_code == 200
    ticket = Ticket.objects.get(pk=pk)
    form = dict(title=ticket.title, priority=ticket.priority, queue=ticket.queue_id, new_status=ticket.status)
    assert browser.post(f"/tickets/{{pk}}/update/", form | changes).status_code == 302
"""


class Desk:
    """A copy of the example, with its three servers running on a clock that the test sets."""

    def __init__(self, folder, stack, start):
        self.folder = shutil.copytree(EXAMPLE, folder / "helpdesk", ignore=shutil.ignore_patterns("data"))
        self._stack, self._data = stack, self.folder / "data"
        self._clock = WrongClock(folder / "clock", self._offset(start))
        (port,) = free_ports(1)
        workspace = self.folder / "workspace.yaml"
        workspace.write_text(workspace.read_text("utf-8").replace(":8090/", f":{port}/"), "utf-8")
        self._server = stack.enter_context(Serve(folder, workspace, env=self._clock.env))
        self._admin = self._server.client("admin", "desk")
        self._env = self._clock.env | {
            "FLOWBRAKE_URL": self._server.url,
            "FLOWBRAKE_TOKEN": self._server.token("host", "desk"),
            "PYTHONPATH": str(ROOT / "client"),
            "PYTHONSAFEPATH": "",  # manage.py imports from its own folder
        }
        self._spawn("crm.py", str(port))
        for line in re.findall(r"^python manage\.py (migrate|shell .*)$", PAGE, re.MULTILINE):
            self.manage(*shlex.split(line))
        self._spawn("manage.py", "work")

    def _spawn(self, program, *arguments):
        with (self.folder / f"{program}.log").open("w") as log:
            command = [sys.executable, program, *arguments]
            process = subprocess.Popen(command, cwd=self.folder, env=self._env, stdout=log, stderr=log)
        self._stack.enter_context(process)
        self._stack.callback(lambda: print((self.folder / f"{program}.log").read_text()))  # shown if the test fails
        self._stack.callback(process.kill)

    def manage(self, *arguments):
        command = [sys.executable, "manage.py", *arguments]
        done = subprocess.run(command, cwd=self.folder, env=self._env, capture_output=True, text=True)
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr

    @staticmethod
    def _offset(moment):
        return round(moment.timestamp() - time.time())

    def skip_to(self, moment):
        """The server believes a clock that has jumped only once it restarts."""
        self._server.stop()
        self._clock.set(self._offset(moment))
        self._server.start()

    def receive(self, *mails):
        """Each (sender, subject, text) arrives in the support queue's mailbox."""
        for number, (sender, subject, text) in enumerate(mails):
            mail = EmailMessage()
            mail["From"], mail["To"], mail["Subject"] = sender, "support@example.com", subject
            mail["Message-Id"] = f"<{time.time_ns()}@example.com>"
            mail.set_content(text)
            (self._data / f"inbox/support/{number}.eml").write_bytes(bytes(mail))
        self.manage("get_email")

    def update(self, updates):
        self.manage("shell", "-c", AS_AN_AGENT.format(updates=updates))

    def sent(self, to, saying):
        """The (subject, text) of the emails to that address which have those words."""
        files = [path.read_bytes() for path in sorted(self._data.glob("sent/*"))]
        whole = [mail for file in files for mail in file.split(b"\n" + b"-" * 79 + b"\n")[:-1]]
        mails = [email.message_from_bytes(mail, policy=email.policy.default) for mail in whole]
        found = [(each["Subject"], each.get_body("plain").get_content()) for each in mails if each["To"] == to]
        return [(subject.strip(), text.strip()) for subject, text in found if saying in subject + text]

    def ticket(self, sender):
        query = """SELECT t.id, status, priority, slug AS queue, username AS owner FROM helpdesk_ticket t
            JOIN helpdesk_queue q ON q.id = queue_id LEFT JOIN auth_user u ON u.id = assigned_to_id
            WHERE submitter_email = ?"""
        with closing(sqlite3.connect(self._data / "desk.sqlite", timeout=30)) as database:
            database.row_factory = sqlite3.Row
            (row,) = database.execute(query, [sender])
        return dict(row)

    def requests(self, path):
        lines = (self.folder / "crm.py.log").read_text().splitlines()
        return [(each["status"], each["body"]) for each in map(json.loads, lines) if each["path"] == path]

    def read(self, route, **filters):
        return read_all(self._admin, f"/v1/{route}", **filters)

    def completed(self, workflow):
        return self.read("log", workflow=workflow, status="completed")


def in_berlin(moment):
    return datetime.fromisoformat(moment + "+01:00")


@pytest.fixture
def desk(tmp_path):
    with ExitStack() as stack:
        yield Desk(tmp_path, stack, in_berlin("2027-01-08T15:00"))


def test_a_week_at_the_help_desk(desk):
    customers = kim, lee, max_ = "kim@bigco.example", "lee@example.org", "max@example.org"
    odd_title = "Größe <b>{{ event.party }}</b>"
    desk.receive((kim, "Site is down", "Help"), (lee, "Wrong INVOICE", "Twice"), (max_, odd_title, "Hello"))

    # Acknowledged, routed by keyword, assigned in turn, and raised for the gold plan.
    eventually(lambda: all(desk.sent(each, "We have your") and desk.ticket(each)["owner"] for each in customers))
    eventually(lambda: desk.ticket(kim)["priority"] == 2 and desk.ticket(lee)["queue"] == "billing")
    eventually(lambda: len(desk.completed("gold-plan")) == 3)
    tickets = {each: desk.ticket(each) for each in customers}
    number = {each: ticket["id"] for each, ticket in tickets.items()}
    assert [(each["queue"], each["priority"]) for each in tickets.values()] == [
        ("support", 2),
        ("billing", 3),
        ("support", 3),
    ]
    assert [tickets[each]["owner"] for each in sorted(customers, key=number.get)] == ["ann", "bob", "ann"]
    assert desk.sent(max_, "") == [
        (f"{odd_title} [support-{number[max_]}]", f"We have your request “{odd_title}”, and will answer soon.")
    ]

    # Two are resolved, and the third changes hands. Replies go to the owner of the moment.
    owner, owner_id = ("bob", 2) if tickets[kim]["owner"] == "ann" else ("ann", 1)
    resolve = {"new_status": RESOLVED}
    desk.update({number[kim]: {"owner": owner_id}, number[lee]: resolve, number[max_]: resolve})
    subject = "Re: " + desk.sent(kim, "We have")[0][0]
    desk.receive((kim, subject, "Any news?\n\n> We have your request"), (kim, subject, "Still down"))
    eventually(lambda: len(desk.sent(f"{owner}@example.com", "wrote:")) == 2)
    assert {text for _, text in desk.sent(f"{owner}@example.com", "wrote:")} == {
        f"{kim} wrote: Any news?",
        f"{kim} wrote: Still down",
    }

    # Nearly three days on, the desk has been open for under four hours.
    desk.skip_to(in_berlin("2027-01-11T10:45"))
    digests = eventually(lambda: desk.sent("lead@example.com", "Open on Monday"))
    assert digests[0][1] == f"{number[kim]} Site is down"
    assert desk.completed("escalate") == desk.requests("/page") == []
    assert desk.ticket(kim)["priority"] == 2

    # Past four, the ticket is escalated, and the pager is tried until it answers.
    opened = max(datetime.fromisoformat(entry["time"]) for entry in desk.completed("acknowledge"))
    desk.skip_to(opened + timedelta(hours=4) + (in_berlin("2027-01-11T09:00") - in_berlin("2027-01-08T17:00")))
    eventually(lambda: desk.completed("escalate"))
    page = {"text": f"Site is down is overdue with {owner}@example.com"}
    assert desk.requests("/page") == [(503, page), (200, page)]
    assert [desk.ticket(each)["priority"] for each in customers] == [1, 3, 3]

    desk.skip_to(in_berlin("2027-01-12T14:45"))
    eventually(lambda: desk.sent("lead@example.com", "Open on Tuesday"))
    assert desk.completed("close") == []

    # After four days the resolved tickets close. One customer answers with a rating, and one with a complaint.
    desk.skip_to(in_berlin("2027-01-12T15:15"))
    eventually(lambda: desk.sent(lee, "How did we do") and desk.sent(max_, "How did we do"))
    assert [desk.ticket(each)["status"] for each in customers] == [OPEN, CLOSED, CLOSED]
    subjects = {each: "Re: " + desk.sent(each, "How did we do")[0][0] for each in (lee, max_)}
    desk.receive((lee, subjects[lee], "5\n\n> How did we do, from 1 to 5?"), (max_, subjects[max_], "Not fixed"))
    ratings = eventually(lambda: desk.sent("lead@example.com", "was rated"))
    assert [text for _, text in ratings] == [f"{tickets[lee]['owner']}@example.com was rated 5."]
    eventually(lambda: desk.sent(f"{tickets[max_]['owner']}@example.com", f"{max_} wrote: Not fixed"))

    # The signal gave the closing its lineage, and no guard stood in the way of any of this.
    assert [entry["data"]["depth"] for entry in desk.completed("rate")] == [2]
    entries = [entry for entry in desk.read("log") if entry["type"].startswith("execution.")]
    assert {entry["data"]["status"] for entry in entries} == {"completed", "waiting"}
    assert [entry["data"]["workflow"] for entry in desk.read("log") if entry["type"] == "result.failed"] == ["escalate"]
    assert desk.read("notifications") == []
    for text, counts in {"We have your request": [1, 1, 1], "How did we do": [0, 1, 1]}.items():
        ours = [[mail for mail in desk.sent(each, text) if mail[1].startswith(text)] for each in customers]
        assert list(map(len, ours)) == counts
    days = sorted(subject.removeprefix("Open on ") for subject, _ in desk.sent("lead@example.com", "Open on"))
    assert days == ["Monday", "Saturday", "Sunday", "Tuesday"]


def test_the_glue_has_under_60_lines_and_the_page_shows_all_of_it():
    files = [path.read_text(encoding="utf-8") for path in EXAMPLE.glob("glue/**/*.py")]
    assert sum(bool(line.strip()) for file in files for line in file.splitlines()) < 60
    assert sorted(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)) == sorted(files)


def test_the_workspace_sets_no_guard():
    workspace = Document(EXAMPLE / "workspace.yaml").value
    assert workspace["policy"].keys() == {"preset", "remember", "calendars"}
    assert workspace["policy"]["preset"] == "adaptive"
    assert not any("guards" in workflow for workflow in workspace["workflows"])
