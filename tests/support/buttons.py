"""Pressing the console's buttons in Chromium, and seeing through the API what came of it."""

from collections import Counter

from tests.support.console import accepted, command, event, publish, read_all


def button(page, name):
    return page.get_by_role("button", name=name)


def freeze(page, url):
    """Opens a page that then stays as it is, as one does that is in use."""
    page.goto(url)
    page.get_by_label("Keep this page up to date").uncheck()
    return page


def post(client, numbers, **attributes):
    client.post("/v1/events", json=[event(n, **attributes) for n in numbers]).raise_for_status()


def paused_with(client, count, **changes):
    publish(client, **changes)
    accepted(command(client, "workflow.pause", workflow="mail"))
    post(client, range(count))


def tally(client, **filters):
    """Executions by their last state."""
    entries = [each["data"] for each in read_all(client, "/v1/log", **filters) if each["type"].startswith("execution.")]
    last = {data["execution"]: "/".join(filter(None, (data["status"], data["reason"]))) for data in entries}
    return Counter(last.values())


def sent(client):
    return [step["subject"] for step in read_all(client, "/v1/steps")]
