"""`BlockingClient`, in programs with no event loop."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from flowbrake.client import BlockingClient, Event, HttpClient, Unavailable
from tests.support.console import MAIL, Serve, publish, read_all
from tests.support.hosts import OverKafka

PROGRAM = """
import os, signal, sys
from flowbrake.client import BlockingClient, Event, HttpClient

signal.signal(signal.SIGINT, signal.default_int_handler)
client = BlockingClient(HttpClient(*sys.argv[1:3], bookmark=sys.argv[3], timeout=10))

def create(subject):
    client.publish(Event(workspace="acme", type="record.created", source="user", subject=subject))
"""


def created(subject):
    return Event(workspace="acme", type="record.created", source="user", subject=subject)


@pytest.fixture
def server(tmp_path):
    with Serve(tmp_path) as server:
        publish(server.client("admin"), MAIL)
        yield server


@pytest.fixture
def start(server, tmp_path):
    started = []

    def start(text):
        command = [sys.executable, "-uc", PROGRAM + text, server.url, server.token("host"), tmp_path / "bookmark"]
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for program in started:
        program.kill()
        program.wait()


def subjects(server):
    return [each["subject"] for each in read_all(server.client("host"), "/v1/steps", wait=1)]


def test_many_threads_publish_through_one_client(kafka):
    with BlockingClient(OverKafka(kafka).client()) as client, ThreadPoolExecutor(8) as threads:
        list(threads.map(client.publish, [created(f"deal:{n}") for n in range(40)]))
    assert len({each["subject"] for each in kafka.reader("mutations").wait(40)}) == 40


def test_it_connects_at_first_use_and_again_after_that_has_failed(server):
    token = server.token("host")
    server.stop()
    with BlockingClient(HttpClient(server.url, token)) as client:
        client.publish()
        with pytest.raises(Unavailable):
            client.publish(created("early"))
        server.start()
        client.publish(created("late"))
    assert subjects(server) == ["late"]


def test_a_forked_child_makes_a_connection_of_its_own(server, start):
    program = start("""
create("before")
if os.fork() == 0:
    signal.alarm(20)
    create("child")
    client.close()
    os._exit(0)
os.wait()
create("after")
""")
    assert program.wait(60) == 0
    assert subjects(server) == ["before", "child", "after"]


def test_ctrl_c_lets_the_step_in_hand_finish_with_its_lineage(server, start, tmp_path):
    program = start("""
def handle(step):
    print(step.subject)
    create(input())

create("deal:1")
client.work(handle)
""")
    assert program.stdout.readline() == "deal:1\n"
    program.send_signal(signal.SIGINT)
    with pytest.raises(subprocess.TimeoutExpired):
        program.wait(1)
    program.communicate("deal:2\n", timeout=60)
    skipped = read_all(server.client("admin"), "/v1/log", subject="deal:2", wait=1)
    assert [entry["data"]["reason"] for entry in skipped] == ["self_trigger"]
    assert (tmp_path / "bookmark").exists()


def test_an_async_handler_is_told_that_it_would_block_its_own_loop(start):
    program = start("""
async def handle(step):
    try:
        create("deal:2")
    except RuntimeError as error:
        print(error)

signal.alarm(20)
create("deal:1")
client.work(handle)
""")
    assert "Make it a plain function" in program.stdout.readline()
