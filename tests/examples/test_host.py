"""The example host and the code of docs/hosts.md, over both transports, on that page's workspace."""

import asyncio
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from flowbrake.client import Client, Event, HttpClient, KafkaClient
from tests.support.console import Serve, read_all
from tests.support.workers import eventually

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/hosts.md").read_text()


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


class Site(NamedTuple):
    client: Client
    flags: list[str]
    token: str
    log: Callable[[], list[dict]]

    def verdicts(self, count):
        def found():
            entries = [entry for entry in self.log() if entry["type"].startswith("execution.")]
            return len(entries) >= count and entries

        return eventually(found, f"{count} executions")


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "acme.yaml").write_text(block("yaml"))
    return tmp_path / "acme.yaml"


@pytest.fixture
def over_kafka(kafka, workspace):
    kafka.worker()
    published = kafka.flowbrake("publish", workspace)
    assert published.returncode == 0, published.stderr
    client = KafkaClient(kafka.bootstrap, prefix=kafka.prefix)
    return Site(client, kafka.flags, "", lambda: kafka.reader("execution-log").wait(0))


@pytest.fixture
def over_http(tmp_path, workspace):
    with Serve(tmp_path, workspace) as server:
        token, admin = server.token("host"), server.client("admin")
        yield Site(HttpClient(server.url, token), ["--url", server.url], token, lambda: read_all(admin, "/v1/log"))


@pytest.fixture(params=[pytest.param("kafka", marks=pytest.mark.kafka), "http"])
def site(request):
    return request.getfixturevalue(f"over_{request.param}")


@contextmanager
def example_host(site, folder):
    """Gives a list, which holds the host's lines once it has stopped. It starts as a shell's background job does."""
    ignoring_ctrl_c = ["sh", "-c", 'trap "" INT; exec "$@"', "sh"]
    command, lines = [*ignoring_ctrl_c, sys.executable, ROOT / "examples/host.py", *site.flags, "--data", folder], []
    with subprocess.Popen(command, stdout=subprocess.PIPE, env={**os.environ, "FLOWBRAKE_TOKEN": site.token}) as host:
        try:
            yield lines
        finally:
            host.terminate()
            lines += map(json.loads, host.stdout)
    assert host.returncode == 0


def win_a_deal(site, **attributes):
    change = {"field": "stage", "old": "open", "new": "won"}
    usual = {"workspace": "acme", "type": "field.changed", "source": "user:ann", "subject": "deal:42", "data": change}

    async def publish():
        async with site.client as client:
            await client.publish(Event(**usual | attributes))

    asyncio.run(publish())


def summary(entries):
    return [tuple(entry["data"][name] for name in ("workflow", "status", "reason", "depth")) for entry in entries]


THE_LOOP_ENDS = [
    ("tag-winners", "completed", None, 1),
    ("close-won", "completed", None, 2),
    ("tag-winners", "skipped", "cycle", 3),
]


def test_the_example_host_carries_the_lineage_round_a_loop(site, tmp_path):
    with example_host(site, tmp_path / "host") as lines:
        win_a_deal(site, conversation="chat:7", party="bo@example.com", priority="low")
        entries = site.verdicts(3)
    assert summary(entries) == THE_LOOP_ENDS
    assert {(each["conversation"], each["party"]) for each in entries} == {("chat:7", "bo@example.com")}
    assert [(line["do"], line["subject"]) for line in lines] == [("add_tag", "deal:42"), ("update_field", "deal:42")]


def test_steps_that_come_again_change_nothing_and_their_reports_are_duplicates(over_http, tmp_path):
    with example_host(over_http, tmp_path / "first"):
        win_a_deal(over_http)
        over_http.verdicts(3)
    shutil.copytree(tmp_path / "first", tmp_path / "again", ignore=shutil.ignore_patterns("bookmark"))
    with example_host(over_http, tmp_path / "again") as lines:
        entries = over_http.verdicts(5)
    assert lines == []
    assert [entry["data"]["reason"] for entry in entries[3:]] == ["duplicate", "duplicate"]


def test_the_pages_own_code_works(over_http):
    page = {"__name__": "page"}
    exec(block("python"), page)

    async def main():
        host = asyncio.create_task(page["run"](over_http.client))
        try:
            return await asyncio.to_thread(over_http.verdicts, 3)
        finally:
            host.cancel()

    assert summary(asyncio.run(main())) == THE_LOOP_ENDS
