"""What can't be used gets one sentence and exit status 2. What the worker didn't foresee gets a traceback, and 1."""

import asyncio
import json
import socket

import pytest
from click.testing import CliRunner

from flowbrake.cli import main
from flowbrake.state.rocks import RocksStore
from flowbrake.state.store import FORMAT_KEY
from flowbrake.streams.kafka.folder import DataFolder
from flowbrake.streams.kafka.topics import check_topics, declared
from tests.support.broker import free_ports
from tests.support.workers import NOTIFY


def invoke(*arguments, **variables):
    return CliRunner().invoke(main, list(map(str, arguments)), env=variables)


def refusal(*arguments):
    result = invoke(*arguments)
    assert result.exit_code == 2, result.output
    (sentence,) = result.output.splitlines()
    return sentence


def worker_refusal(kafka, data, *flags):
    result = kafka.flowbrake("worker", "--data", data, *flags)
    assert result.returncode == 2 and "Traceback" not in result.stderr, result.stderr
    return result.stderr.splitlines()[-1]


@pytest.fixture
def workspace_file(tmp_path):
    file = tmp_path / "workspace.json"
    file.write_text(json.dumps({"workspace": "acme", "workflows": [NOTIFY]}))
    return file


def test_an_unreachable_broker_is_named(workspace_file):
    address = f"127.0.0.1:{free_ports(1)[0]}"
    for command in (["topics", "apply"], ["publish", workspace_file]):
        assert f"{address} can't be reached" in refusal(*command, "--broker", address)


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--broker", "kafka://user:secret@127.0.0.1:9092"], "HOST:PORT"),
        (["--broker", "127.0.0.1:99999"], "HOST:PORT"),
        (["--broker", "127.0.0.1:1", "--prefix", "a b"], "--prefix"),
        (["--broker", "127.0.0.1:1", "--sasl-password", "secret"], "--sasl-username"),
        (["--broker", "127.0.0.1:1", "--tls-ca", __file__], "PEM"),
    ],
)
def test_a_wrong_flag_is_named_and_no_secret_is_repeated(flags, named):
    sentence = refusal("topics", "apply", *flags)
    assert named in sentence and "secret" not in sentence


def test_topics_apply_creates_what_is_declared_and_then_only_checks(new_installation):
    kafka = new_installation(create=False)
    variables = {"FLOWBRAKE_BROKER": kafka.bootstrap, "FLOWBRAKE_PREFIX": kafka.prefix, "FLOWBRAKE_PARTITIONS": "3"}

    first, again = invoke("topics", "apply", **variables), invoke("topics", "apply", *kafka.flags)

    assert [line.split()[:2] for line in first.output.splitlines()] == [["created", kafka.topic(n)] for n in declared()]
    assert (again.exit_code, {line.split()[0] for line in again.output.splitlines()}) == (0, {"ok"})
    layout = asyncio.run(check_topics(kafka.connection))
    assert layout.partitions == 3
    assert layout.topics["commands"].settings["message.timestamp.type"] == "LogAppendTime"
    assert layout.topics["workspace-facts"].settings["cleanup.policy"] == "compact"
    assert "exist with 3 partitions, not 4" in refusal("topics", "apply", *kafka.flags, "--partitions", 4)


def test_an_error_that_create_topics_only_returns_is_reported(new_installation):
    kafka = new_installation(create=False)
    assert "replication factor" in refusal("topics", "apply", *kafka.flags, "--replication", 50)


def test_missing_topics_name_the_command_that_makes_them(new_installation, workspace_file, tmp_path):
    kafka = new_installation(create=False)
    assert "flowbrake topics apply" in worker_refusal(kafka, tmp_path / "data")
    assert "flowbrake topics apply" in refusal("publish", workspace_file, *kafka.flags)


def test_a_worker_refuses_unequal_partition_counts(kafka, tmp_path):
    kafka.grow("commands", 3)

    assert f"{kafka.topic('commands')} has 3 partitions" in worker_refusal(kafka, tmp_path / "data")


def test_a_worker_refuses_an_input_with_the_producers_time(kafka, tmp_path):
    kafka.configure("mutations", "message.timestamp.type", "CreateTime")

    assert "needs LogAppendTime" in worker_refusal(kafka, tmp_path / "data")


def test_a_worker_refuses_a_folder_that_is_locked_foreign_or_newer(kafka, tmp_path):
    folder = DataFolder(tmp_path / "data")
    folder.bind("another-cluster", "another-prefix")
    assert "is locked" in worker_refusal(kafka, folder.path)
    folder.close()
    assert "belongs to the prefix 'another-prefix'" in worker_refusal(kafka, folder.path)

    identity = RocksStore(folder.path / "identity")
    identity.write({FORMAT_KEY: b"99"})
    identity.close()
    assert "has format 99" in worker_refusal(kafka, folder.path)


def test_a_worker_refuses_a_changelog_that_a_newer_one_has_claimed(kafka, tmp_path):
    kafka.send("state-changelog", [b"99"], key=b"\0barrier/99", partition=0)
    assert "The changelog has format 99" in worker_refusal(kafka, tmp_path / "data")


def test_a_foreign_record_in_the_changelog_ends_a_worker_with_a_traceback_and_status_1(kafka, tmp_path):
    kafka.send("state-changelog", [b"not a checkpoint"], key=b"\0checkpoint", partition=0)
    result = kafka.flowbrake("worker", "--data", tmp_path / "data")

    assert result.returncode == 1 and "Traceback" in result.stderr
    assert result.stderr.splitlines()[-1].startswith("Error: The worker met a fault of its own")


def test_a_worker_refuses_a_metrics_port_that_is_taken(kafka, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"{port} can't be opened" in worker_refusal(kafka, tmp_path / "data", "--metrics-port", port)


def test_publish_with_no_worker_says_that_its_commands_are_queued(kafka, workspace_file):
    assert "they are queued" in refusal("publish", workspace_file, *kafka.flags, "--timeout", 3)
    assert [each["type"] for each in kafka.reader("commands").wait(1)] == ["workflow.publish"]
