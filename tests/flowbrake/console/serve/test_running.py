"""Starting, stopping and being killed, with no broker."""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx
import pytest

from flowbrake.cli.serve import command as serve_command
from flowbrake.cli.worker import command as worker_command
from tests.support import processes
from tests.support.broker import free_ports
from tests.support.console import MAIL, Serve, event, publish, read_all
from tests.support.workers import FLOWBRAKE, eventually


@pytest.fixture
def workspace_file(tmp_path):
    path = tmp_path / "workspace.json"
    path.write_text(json.dumps({"workspace": "acme", "policy": {"breaker": "off"}, "workflows": [MAIL]}))
    return path


def refusal(*arguments):
    result = processes.run([*FLOWBRAKE, "serve", *map(str, arguments)], timeout=90)
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    assert "Traceback" not in result.stderr
    return result.stderr.splitlines()[-1]


def test_only_the_first_start_prints_a_link_and_a_restart_keeps_the_version(tmp_path, workspace_file):
    with Serve(tmp_path, workspace_file) as serve:
        browser = serve.client()
        assert browser.get(serve.sign_in_link).is_redirect
        assert serve.stop() == 0
        serve.start()
        assert serve.sign_in_link is None
        me = browser.get("/v1/me").json()
        assert (me["workspace"], me["role"]) == ("acme", "owner")
        assert browser.get("/v1/workflows/mail").json()["version"] == 1


def test_a_start_with_retime_works_out_the_running_waits_again(tmp_path, workspace_file):
    def wait_for(length):
        steps = [{"do": "wait", "for": length}, *MAIL["steps"]]
        workspace_file.write_text(json.dumps({"workspace": "acme", "workflows": [MAIL | {"steps": steps}]}))

    wait_for("3d")
    with Serve(tmp_path, workspace_file, "--retime") as serve:
        host = serve.client("host")
        host.post("/v1/events", json=event(0))
        serve.stop()
        wait_for("1ms")
        serve.start()
        assert len(host.get("/v1/steps?wait=20").json()["items"]) == 1


def test_a_stop_ends_long_polls_with_a_reply(tmp_path):
    with Serve(tmp_path) as serve, ThreadPoolExecutor() as pool:
        host = serve.client("host")
        host.get("/healthz")
        poll = pool.submit(host.get, "/v1/steps?wait=300")
        time.sleep(0.5)
        assert serve.stop() == 0
        assert poll.result().json()["items"] == []


def test_what_was_acknowledged_before_a_kill_is_there_once(tmp_path, workspace_file):
    numbers, acknowledged, seen = count(), [], []

    def post_until_killed(host):
        with suppress(httpx.TransportError):
            while True:
                events = [event(next(numbers)) for _ in range(5)]
                host.post("/v1/events", json=events).raise_for_status()
                acknowledged.extend(each["subject"] for each in events)

    with Serve(tmp_path, workspace_file) as serve, ThreadPoolExecutor() as pool:
        owner, cursor = serve.client("owner"), ""
        publish(owner, guards={"hourly_caps": {"email": "off"}})
        serve.arguments.clear()
        for _ in range(3):
            goal = len(acknowledged) + 100
            posters = [pool.submit(post_until_killed, serve.client("host")) for _ in range(3)]
            try:
                eventually(lambda goal=goal: len(acknowledged) > goal)
                page = owner.get("/v1/steps", params={"after": cursor}).json()
            finally:
                serve.kill()
            seen, cursor = seen + page["items"], page["next"]
            for poster in posters:
                poster.result()
            serve.start()
        seen += read_all(owner, "/v1/steps", after=cursor)
        assert seen == read_all(owner, "/v1/steps")

    subjects = [step["subject"] for step in seen]
    assert len(subjects) == len(set(subjects))
    assert set(acknowledged) <= set(subjects)


def test_retention_drops_the_log_and_keeps_the_definitions(tmp_path, workspace_file):
    with Serve(tmp_path, workspace_file, "--retention", "2s") as serve:
        owner = serve.client("owner")
        owner.post("/v1/events", json=event(1))
        assert read_all(owner, "/v1/steps")
        eventually(lambda: not read_all(owner, "/v1/log") and not read_all(owner, "/v1/steps"))
        assert owner.get("/v1/workflows/mail").status_code == 200


def test_a_busy_port_is_refused(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        assert f"Port {port} on 127.0.0.1 is already in use" in refusal("--data", tmp_path, "--port", port)


def test_a_folder_in_use_is_refused(serve):
    assert "is locked" in refusal("--data", serve.data, "--port", 0)
    assert serve.client().get("/healthz").status_code == 200


def test_an_unreachable_broker_is_refused(tmp_path):
    (port,) = free_ports(1)
    assert "can't be reached" in refusal("--data", tmp_path, "--port", 0, "--broker", f"127.0.0.1:{port}")


def test_a_history_without_its_engine_is_refused(tmp_path, workspace_file):
    with Serve(tmp_path, workspace_file) as serve:
        assert serve.stop() == 0
    (serve.data / "engine").rename(tmp_path / "elsewhere")
    assert "is missing" in refusal("--data", serve.data, "--port", 0)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--retention", "soon"], "--retention"),
        (["--admin", "ops@example.com"], "WORKSPACE=ADDRESS"),
        (["--admin", "acme=ops@example.com\nBcc: x@example.com"], "not an email address"),
        (["--admin", "acme=ops@example.com"], "--smtp"),
        (["--smtp", "smtp://ann:hunter2/x@127.0.0.1"], "percent-encoded"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, flags, cause):
    message = refusal("--data", tmp_path, "--port", 0, *flags)
    assert cause in message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("command", "name", "default"), [(serve_command, "port", 8080), (worker_command, "metrics_port", None)]
)
def test_the_address_that_kubernetes_sets_for_a_service_is_not_taken_for_a_port(monkeypatch, command, name, default):
    def port_with(value):
        monkeypatch.setenv(f"FLOWBRAKE_{name.upper()}", value)
        return command.make_context("flowbrake", ["--broker", "127.0.0.1:1", "--data", "data"]).params[name]

    assert port_with("tcp://127.0.0.1:80") == default
    assert port_with("81") == 81
