"""One worker and one console for all the tests of a file. Each test has workspaces of its own."""

import json
import uuid

import pytest
from click.testing import CliRunner

from flowbrake.cli import main
from tests.support.console import Serve, read_all
from tests.support.workers import Installation, event, eventually


class Site:
    """An installation, and the flags that reach it."""

    def run(self, *arguments, expect=0, flags=None):
        given = [*map(str, arguments), *(self.flags if flags is None else flags)]
        result = CliRunner().invoke(main, given, catch_exceptions=False)
        assert result.exit_code == expect, result.output
        return result

    def entries(self, workspace, type):
        return [entry for entry in self.log(workspace) if entry["type"].startswith(type)]

    def start_waiting(self, workspace, number):
        self.send([event(n, workspace) for n in range(number)])
        eventually(lambda: len(self.entries(workspace, "execution.waiting")) == number)


class OverKafka(Site):
    def __init__(self, kafka):
        self.kafka, self.flags = kafka, kafka.flags

    def send(self, events):
        self.kafka.send("mutations", events)

    def log(self, workspace):
        """Up to now: the answer to a command that does nothing marks the end."""
        mark, reader = self.kafka.command(workspace, "test.mark"), self.kafka.reader("execution-log")
        reader.wait(1, lambda entry: entry["data"].get("command") == mark)
        own = [entry for entry in reader.events if entry["workspace"] == workspace]
        return [entry for entry in own if entry["data"].get("command_type") != "test.mark"]


class OverHttp(Site):
    def __init__(self, serve):
        self.serve, self.operator = serve, serve.client("operator")
        self.flags = ["--url", serve.url, "--token", serve.token("operator")]

    def send(self, events):
        self.operator.post("/v1/events", json=events).raise_for_status()

    def log(self, workspace):
        return read_all(self.operator, "/v1/log", workspace=workspace)


@pytest.fixture(scope="module")
def over_kafka(broker, tmp_path_factory):
    with Installation(broker, tmp_path_factory.mktemp("applying")) as kafka:
        kafka.worker()
        yield OverKafka(kafka)


@pytest.fixture(scope="module")
def over_http(tmp_path_factory):
    with Serve(tmp_path_factory.mktemp("applying")) as serve:
        yield OverHttp(serve)


@pytest.fixture(params=["over_http", pytest.param("over_kafka", marks=pytest.mark.kafka)])
def site(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def name():
    return f"acme-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "rules").mkdir()
    return tmp_path / "rules"


@pytest.fixture
def save(rules, name):
    """Writes a file in `rules`: the text, or else a workspace with these workflows."""

    def write(*workflows, file="main.json", text=None, **keys):
        path = rules / file
        path.parent.mkdir(parents=True, exist_ok=True)
        content = {"workspace": name, **keys, "workflows": workflows}
        path.write_text(json.dumps(content, indent=1) if text is None else text, encoding="utf-8")
        return path

    return write
