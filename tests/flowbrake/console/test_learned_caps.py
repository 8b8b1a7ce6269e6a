"""The cap in force where it is `auto`, from the outputs of a real engine."""

import json
from contextlib import closing

import pytest

from flowbrake.console.history import FACTS, History, Record
from flowbrake.processors.engine import Engine
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.limits import DAY, SECOND
from flowbrake.processors.model.port import Feed
from flowbrake.state.memory import MemoryStore
from tests.support.console import MAIL, Serve, event


class Story:
    """Sixty emails in an hour, and one more on the next day."""

    def __init__(self):
        self.engine, self.now, self.sent = Engine(MemoryStore()), 1_767_603_600_000, 0
        self.log, self.facts = [], {}
        self.command("policy.set", policy={"preset": "adaptive", "loop": "off"})
        self.command("workflow.publish", definition=MAIL)
        for n in range(61):
            self.send("regular", event(n), DAY if n == 60 else SECOND)

    def command(self, type, **data):
        self.send("commands", {"id": self.sent, "type": type, "source": "user", "data": data}, SECOND)

    def send(self, lane, document, after):
        self.now, self.sent = self.now + after, self.sent + 1
        value = json.dumps({**document, "workspace": "acme"}).encode()
        self.engine.handle(Feed(lane, {"topic": lane, "partition": 0}), self.sent, self.now, value)
        list(self.engine.settle(self.now))
        batch = self.engine.seal()
        self.log += [(topic, value) for topic, _, value, _ in batch.outputs]
        self.facts.update(batch.facts)

    def fold(self, path, source):
        """From the log, which then passes its retention, or from the compacted facts alone."""
        outputs = self.log if source == "log" else [(FACTS, value) for value in self.facts.values()]
        with closing(History(path)) as history:
            history.fold(Record(source, n, *output) for n, output in enumerate(outputs))
            while history.expire(self.now + DAY):
                pass


def email_cap(story, folder, source):
    story.fold(folder / "history.sqlite", source)
    with closing(History(folder / "history.sqlite")) as history:
        workspace = history.of("acme")
        return workspace.workflow("mail").caps_in_force(LANGUAGE.read_policy(workspace.policy()))["email"]


@pytest.mark.parametrize("source", ["log", "facts"])
@pytest.mark.parametrize(
    ("commands", "cap"),
    [
        ([], 180),
        ([("workflow.publish", {"definition": {**MAIL, "priority": "low"}})], 180),
        ([("workflow.resume", {"workflow": "mail", "hourly_caps": {"email": 7}})], 7),
        ([("workflow.delete", {"workflow": "mail"}), ("workflow.publish", {"definition": MAIL})], 100),
    ],
    ids=["learned", "edited", "set", "deleted"],
)
def test_a_learned_cap_lasts_as_long_as_its_workflow_and_yields_to_one_that_is_set(tmp_path, source, commands, cap):
    story = Story()
    for type, data in commands:
        story.command(type, **data)
    assert email_cap(story, tmp_path, source) == cap


def test_the_api_and_the_workflow_s_page_show_it(tmp_path):
    serve = Serve(tmp_path)
    with serve:
        owner = serve.client("owner")
        Story().fold(serve.data / "history.sqlite", "facts")
        described = owner.get("/v1/workflows/mail").json()
        assert (described["caps_in_force"]["email"], described["hourly_caps"]) == (180, {})
        assert "of 180 (auto)" in owner.get("/workflow?id=mail").text
