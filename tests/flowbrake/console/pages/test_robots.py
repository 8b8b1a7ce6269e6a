"""`ping_pong` has made sure of one robot, and is still probing a customer of the same workflow."""

import sqlite3
from contextlib import closing

import orjson
import pytest
from playwright.sync_api import expect

from flowbrake.console.history import History, Record
from flowbrake.console.links.embedded import SOURCE
from flowbrake.console.server import HISTORY_FILE
from flowbrake.processors.model.limits import HOUR, MINUTE
from flowbrake.processors.model.port import Feed
from flowbrake.streams.clocks import wall_clock
from flowbrake.streams.embedded.runtime import open_runtime
from tests.support.buttons import button, tally
from tests.support.console import MAIL, Serve, accepted, command, event

pytestmark = pytest.mark.browser

ROBOT, CUSTOMER = "away@example.com", "kim@example.com"
MINUTES = {ROBOT: (0, 10, 20, 80), CUSTOMER: (61, 71, 81)}


def live_through_the_past(data, workspaces):
    """A probe takes too long to wait for, so the server's own engine is run on earlier times first."""
    began = wall_clock() - HOUR - 21 * MINUTE
    arrivals = sorted((began + minute * MINUTE, party) for party, minutes in MINUTES.items() for minute in minutes)
    data.mkdir()
    with closing(History(data / HISTORY_FILE)) as history:

        def deliver(first, outputs):
            history.fold(Record(SOURCE, n, topic, value) for n, (topic, _, value, _) in enumerate(outputs, first))

        with open_runtime(data, deliver) as runtime:
            for name in workspaces:
                runtime.install({"workspace": name, "policy": {"ping_pong": {"limit": 2}}, "workflows": [MAIL]}, began)
            for n, (at, party) in enumerate(arrivals):
                for name in workspaces:
                    value = orjson.dumps(event(n, workspace=name, source="api:mail", party=party))
                    runtime.engine.handle(Feed("regular", {}), n, at, value, ())
            runtime.commit()
    with closing(sqlite3.connect(data / HISTORY_FILE)) as released, released:
        released.execute("DELETE FROM alarmed")  # as the last release left it


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    server = Serve(tmp_path_factory.mktemp("robots"))
    live_through_the_past(server.data, ["notified", "health", "resumed"])
    with server:
        yield server


@pytest.mark.parametrize(("workspace", "page"), [("notified", "/notifications"), ("health", "/")])
def test_the_card_names_the_robot_and_discards_its_replies_alone(admin, owner, serve, page):
    admin.goto(serve.url + page)
    card = admin.locator(".matter")
    expect(card).to_contain_text(ROBOT)
    expect(card.get_by_role("heading")).to_contain_text("A confirmed loop")
    expect(card.get_by_role("button")).to_have_text([f"{verb} 1 for party {ROBOT}" for verb in ("Discard", "Release")])
    assert CUSTOMER not in card.inner_text() and card.locator(".primary").count() == 0

    button(admin, "Discard").click()
    expect(admin.get_by_text("The held work is discarded")).to_be_visible()
    assert tally(owner) == {"completed": 5, "canceled/discarded": 1, "held/ping_pong": 1}
    admin.goto(serve.url)
    expect(admin.get_by_text("A guard is testing whether mail is in a loop")).to_be_visible()
    expect(admin.get_by_text("goes on by itself")).to_be_visible()


@pytest.mark.parametrize("workspace", ["resumed"])
def test_resuming_the_workflow_does_not_start_the_loop_again(admin, owner):
    accepted(command(owner, "workflow.pause", workflow="mail"))
    owner.post("/v1/events", json=event(99))
    admin.reload()
    expect(button(admin, "latest for each record (1)")).to_be_visible()
    button(admin, "Resume and release 1").click()
    expect(admin.get_by_text("The workflow is resumed")).to_be_visible()
    assert tally(owner) == {"completed": 6, "held/ping_pong": 2}
