"""What ends a process is named, and that name makes it a dead letter."""

import json
import re
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

from flowbrake.cli import main
from flowbrake.streams.in_hand import FILE, SIZE, InHand
from flowbrake.streams.naming import read_names
from tests.simulation.script import IS_COMPILED
from tests.support.console import Serve, read_all
from tests.support.engine import Driver, flow, say, wait
from tests.support.workers import FLOWBRAKE, NOTIFY, PATIENCE, event, eventually, workflow

needs_patching = pytest.mark.skipif(IS_COMPILED, reason="compiled code can't be given a fault")
SLOW = workflow({"do": "wait", "for": "1s"}, {"do": "notify"})


def faulty(fault):
    """`flowbrake`, with this fault in any step on the record `poison`."""
    program = f"""
import os, time
from flowbrake.cli import main
from flowbrake.processors.executions import outputs

def step_execution(ws, ex, *rest, sound=outputs.step_execution):
    if ex.event.subject == "record:poison":
        {fault}
    sound(ws, ex, *rest)

outputs.step_execution = step_execution
main()
"""
    return [sys.executable, "-c", program]


def advised(text):
    return re.search(r"--dead-letter (\S+)", text)[1]


def run(folder, definition, *flags, program=FLOWBRAKE, workspace="acme"):
    (folder / "workspace.yaml").write_text(json.dumps({"workspace": workspace, "workflows": [definition]}))
    lines = [event(name, workspace, time=time.time() - 60) for name in ("before", "poison", "after")]
    (folder / "events.jsonl").write_text("\n".join(map(json.dumps, lines)))
    command = [*program, "run", "workspace.yaml", "events.jsonl", "--data", "console", *flags]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=PATIENCE)


@needs_patching
def test_a_stuck_worker_names_its_input_and_the_flag_lets_the_rest_by(new_installation):
    kafka, stuck = new_installation(1), faulty("time.sleep(600)")
    kafka.publish("acme", [NOTIFY])
    kafka.send("mutations", map(event, ("before", "poison", "after")))
    first = kafka.worker("--stall-timeout", 8, program=stuck, wait=False)
    assert first.wait_exit() == 2
    name = advised(first.log.splitlines()[-1])
    assert name == f"{kafka.topic('mutations')}:0:1"

    second = kafka.worker("--dead-letter", name, program=stuck, data=first.data)
    assert [step["subject"] for step in kafka.reader("step-executions").wait(2)] == ["record:before", "record:after"]
    [letter] = kafka.reader("dead-letters").wait(1)
    assert (letter["data"]["reason"], letter["data"]["origin"]["offset"]) == ("by_operator", 1)
    assert advised(second.log) == name

    refused = kafka.worker("--dead-letter", "mutations:0:1", wait=False)
    assert refused.wait_exit() == 2 and "names no input" in refused.log


@needs_patching
def test_a_run_names_the_line_at_which_the_last_one_died(tmp_path):
    dying = faulty("os._exit(9)")
    assert run(tmp_path, NOTIFY, program=dying).returncode == 9

    result = run(tmp_path, NOTIFY, "--dead-letter", "line:2", program=dying)
    assert (result.returncode, advised(result.stderr)) == (0, "line:2")
    assert result.stdout.count("step.notify") == 2 and "1 by_operator" in result.stderr
    assert run(tmp_path, NOTIFY).stderr == ""


@needs_patching
def test_a_timer_that_keeps_serve_from_starting_is_named_and_given_up(tmp_path):
    workspace = "o'neil & söhne"
    run(tmp_path, SLOW, workspace=workspace)
    serve = [*faulty("os._exit(9)"), "serve", "--data", "console", "--port", "0"]
    first, second = (
        subprocess.run(serve, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE) for _ in "12"
    )
    assert (first.returncode, second.returncode) == (9, 9) and "--dead-letter" not in first.stderr

    with Serve(tmp_path, "--dead-letter", advised(second.stderr)) as server:
        client = server.client("owner", workspace)
        steps = eventually(lambda: read_all(client, "/v1/steps"))
    assert [step["subject"] for step in steps] == ["record:before", "record:after"]


def test_the_name_of_a_parked_input_spares_a_later_one_in_its_place():
    def park_one(driver, at):
        driver.pings(range(300), at)
        return driver.send("now", at + 2, finish=False)

    def new_driver():
        return Driver(
            flow(wait("1s"), say("late")),
            flow(say("now"), id="now", trigger="now"),
            dedup=False,
            burst=False,
            hourly_caps=False,
        )

    names, rehearsal = [], new_driver()
    rehearsal.engine.oversee(names.append, frozenset())
    park_one(rehearsal, 0)
    rehearsal.until(5)

    driver = new_driver()
    driver.engine.oversee(len, frozenset(name for name in names if name.startswith("I")))
    park_one(driver, 0)
    said = driver.until(5)
    assert "now" not in said.texts and said.dead_letter["reason"] == "by_operator"
    assert "now" not in park_one(driver, 10).texts and "now" in driver.until(15).texts


def test_an_input_is_named_again_once_the_work_before_it_is_done():
    in_hand = InHand()
    in_hand.take_from("mutations:3")
    in_hand.work_on("T3:a b@7")
    assert read_names([in_hand.name]).work == {"T3:a b@7"}
    in_hand.work_on("")
    assert in_hand.name == "mutations:3:0"


@pytest.mark.parametrize("content", [b"", b"short", b"\xff" * SIZE, b"\x7f" * 2 * SIZE])
def test_a_damaged_note_stops_nothing(tmp_path, content):
    (tmp_path / FILE).write_bytes(content)
    assert InHand(tmp_path).name is None
    assert InHand(tmp_path).left_behind is None


@pytest.mark.parametrize(
    "arguments",
    [
        "worker --dead-letter line:3",
        "worker --dead-letter mutations:3",
        "serve --dead-letter mutations:0:3",
        "run a b --dead-letter row:T",
    ],
)
def test_a_name_that_means_nothing_is_refused(arguments):
    result = CliRunner().invoke(main, arguments.split())
    assert result.exit_code == 2 and "names nothing here" in result.output
