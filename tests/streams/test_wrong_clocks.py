"""Real workers, brokers and servers whose clocks are fast."""

import json
import os
import subprocess
import time
from datetime import datetime
from unittest.mock import patch

from tests.support.clocks import WrongClock
from tests.support.console import Serve, accepted, command, publish, read_all
from tests.support.workers import FLOWBRAKE, PATIENCE, Installation, event, eventually, workflow

DAY, HALF_AN_HOUR = 86_400, 1800
# libfaketime breaks `time.sleep`, and with it the thread that keeps the watchdog quiet.
PATIENT = ("--stall-timeout", 600)
SOON = workflow({"do": "wait", "for": "1s"}, {"do": "notify"})


def is_recent(output):
    return abs(datetime.fromisoformat(output["time"]).timestamp() - time.time()) < HALF_AN_HOUR / 2


def a_wait_ends_on_time(kafka, number):
    kafka.send("mutations", [event(number)])
    return is_recent(kafka.reader("step-executions").wait(number)[-1])


def test_a_worker_that_starts_with_a_fast_clock_goes_by_the_brokers(new_installation, tmp_path):
    kafka = new_installation(1)
    kafka.publish("acme", [SOON])
    clock = WrongClock(tmp_path / "clock", HALF_AN_HOUR)
    worker = kafka.worker(*PATIENT, env=clock.env)

    assert a_wait_ends_on_time(kafka, 1)
    assert "the broker's is 30m behind" in worker.log
    assert worker.metric("flowbrake_clock_skew_seconds") < -HALF_AN_HOUR / 2

    clock.set(DAY)
    assert worker.wait_exit() == 2 and "clock or the broker's is wrong" in worker.log


def test_a_fast_broker_is_ignored_and_a_clock_that_two_put_ahead_is_set_back(start_cluster, tmp_path):
    clock = WrongClock(tmp_path / "clock")
    with patch.dict(os.environ, clock.env), start_cluster() as cluster:
        del os.environ["LD_PRELOAD"]
        with Installation(cluster.bootstrap, tmp_path, 1) as kafka:
            kafka.publish("acme", [SOON])
            worker = kafka.worker()

            def send_until_noticed():
                kafka.send("mutations", [event("tick", type="tick")])
                return worker.metric("flowbrake_future_stamps_total")

            clock.set(DAY)
            eventually(send_until_noticed)
            assert a_wait_ends_on_time(kafka, 1)
            eventually(lambda: "the broker's is 24h ahead" in worker.log)
            assert worker.stop() == 0

            worker = kafka.worker(*PATIENT, data=worker.data, env=clock.env)
            assert not a_wait_ends_on_time(kafka, 2)
            assert worker.stop() == 0

            clock.set(0)
            worker = kafka.worker(data=worker.data)
            eventually(lambda: worker.metric("flowbrake_clock_ahead_seconds") > DAY / 2)
            assert "start once with --set-clock-back" in worker.log
            kafka.send("mutations", [event(3)])
            kafka.reader("execution-log").wait(3, lambda entry: entry["type"] == "execution.waiting")
            assert worker.stop() == 0

            worker = kafka.worker("--set-clock-back")
            assert is_recent(kafka.reader("step-executions").wait(3)[-1])
            assert worker.metric("flowbrake_clock_ahead_seconds") < DAY / 2


def test_serve_rides_out_a_jump_and_is_set_back_after_a_fast_start(tmp_path):
    clock = WrongClock(tmp_path / "clock")
    with Serve(tmp_path, env=clock.env) as server:
        client = server.client("owner")

        def steps(count):
            return eventually(lambda: read_all(client, "/v1/steps")[count - 1 :])

        publish(client, SOON)
        clock.set(DAY)
        eventually(lambda: "clock has jumped" in server.output)
        client.post("/v1/events", json=event(1)).raise_for_status()
        assert is_recent(steps(1)[0])

        server.stop()
        server.start()
        accepted(command(client, "workflow.resume", workflow="greet"))
        server.stop()
        clock.set(0)
        server.start()
        client.post("/v1/events", json=event(2)).raise_for_status()
        assert "start once with --set-clock-back" in server.output
        assert "clock is ahead" in client.get("/").text

        server.stop()
        server.arguments.append("--set-clock-back")
        server.start()
        assert is_recent(steps(2)[0])
        assert "clock is ahead" not in client.get("/").text
        accepted(command(client, "workflow.pause", workflow="greet"))
        assert "Resume" in client.get("/").text  # though the entry before it is dated later


def test_a_pipe_is_told_of_a_clock_that_is_ahead_and_can_set_it_back(tmp_path):
    (tmp_path / "workspace.yaml").write_text(json.dumps({"workspace": "acme", "workflows": [SOON]}))

    def run(line, *flags):
        arguments = [*FLOWBRAKE, "run", "workspace.yaml", "-", "--data", "data", *flags]
        options = {"capture_output": True, "text": True, "timeout": PATIENCE, "check": True}
        result = subprocess.run(arguments, input=json.dumps(line), cwd=tmp_path, **options)
        return json.loads(result.stdout.splitlines()[-1]), result.stderr

    assert run(event(1, time=time.time() + DAY))[1] == ""
    entry, complaint = run(event(2))
    assert not is_recent(entry) and "--set-clock-back" in complaint
    assert is_recent(run(event(3), "--set-clock-back")[0])
