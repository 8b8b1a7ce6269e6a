import asyncio
import json
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from flowbrake.processors.model.clock import parse_time
from flowbrake.streams.embedded.lanes import SHARES, Lanes, Submission
from flowbrake.streams.embedded.live import EngineStopped, LiveEngine
from tests.formats.story import Stored
from tests.support.engine import flow, wait
from tests.support.runs import event

WORKSPACE = {
    "workspace": "acme",
    "policy": {"breaker": "off", "hourly_caps": "off"},
    "workflows": [
        {"id": "pong", "triggers": [{"event": "ping"}], "steps": [{"do": "notify"}]},
        {"id": "soon", "triggers": [{"event": "nudge"}], "steps": [{"do": "wait", "for": "300ms"}, {"do": "notify"}]},
    ],
}


def encoded(*events):
    return [json.dumps(each).encode() for each in events]


class Inbox:
    def __init__(self):
        self.batches = []
        self.open = threading.Event()
        self.open.set()

    def __call__(self, batch):
        self.batches.append(batch)
        self.open.wait()

    def of(self, kind):
        events = [json.loads(output[2]) for batch in self.batches for _, output in batch]
        return [each for each in events if each["type"] == kind]

    async def wait_for(self, kind, count=1):
        async with asyncio.timeout(60):
            while len(self.of(kind)) < count:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        return self.of(kind)


def test_an_input_is_delivered_before_it_is_acknowledged_and_numbers_go_on_after_a_restart(tmp_path):
    inbox = Inbox()

    async def serve_one(number):
        async with LiveEngine(tmp_path, inbox) as live:
            await live.install(WORKSPACE)
            await live.submit("regular", encoded(event(number)))
            assert len(inbox.of("step.notify")) == number
        with pytest.raises(EngineStopped):
            await live.submit("regular", [])

    asyncio.run(serve_one(1))
    asyncio.run(serve_one(2))
    numbers = [number for batch in inbox.batches for number, _ in batch]
    assert numbers == list(range(1, len(numbers) + 1))


def test_a_timer_outlives_a_restart_and_fires_with_no_input(tmp_path):
    inbox = Inbox()

    async def scenario():
        async with LiveEngine(tmp_path, inbox) as live:
            await live.install(WORKSPACE)
            await live.submit("regular", encoded(event(1, type="nudge")))
        async with LiveEngine(tmp_path, inbox):
            return await inbox.wait_for("step.notify")

    [step] = asyncio.run(scenario())
    [waiting] = inbox.of("execution.waiting")
    assert parse_time(step["time"]) - parse_time(waiting["time"]) == 300


def test_what_arrives_during_a_commit_shares_the_next_and_overtakes_the_low_lane():
    inbox = Inbox()

    async def scenario():
        async with LiveEngine(None, inbox) as live:
            await live.install(WORKSPACE)
            inbox.open.clear()
            bulk = asyncio.create_task(live.submit("low", encoded(*map(event, range(1000)))))
            await inbox.wait_for("step.notify")
            singles = [asyncio.create_task(live.submit("regular", encoded(event(f"-live{n}")))) for n in range(20)]
            await asyncio.sleep(0)
            assert not any(task.done() for task in (bulk, *singles))
            singles.pop().cancel()  # its caller gives up, but it was accepted
            inbox.open.set()
            await asyncio.gather(bulk, *singles)

    asyncio.run(scenario())
    priorities = [step["priority"] for step in inbox.of("step.notify")]
    assert priorities == ["low"] * SHARES["low"] + ["regular"] * 20 + ["low"] * (1000 - SHARES["low"])
    assert len(inbox.batches) == 1 + 1000 // SHARES["low"]


def test_sliced_work_goes_on_by_itself():
    inbox = Inbox()
    start = event(1, type="workflow.start", subject=None, data={"workflow": "pong", "subjects": [*range(2000)]})

    async def scenario():
        async with LiveEngine(None, inbox) as live:
            await live.install(WORKSPACE)
            await live.submit("commands", encoded(start))
            return await inbox.wait_for("step.notify", 2000)

    assert len(asyncio.run(scenario())) == 2000


def test_every_lane_has_a_turn_in_each_batch_and_knows_when_it_overtakes():
    lanes = Lanes()
    lanes.add("regular", Submission(10, [b""] * (SHARES["regular"] + 1)))
    lanes.add("low", Submission(20, [b""] * (SHARES["low"] + 1)))
    lanes.add("commands", Submission(30, [b""]))

    def take_batch():
        turns = [turn for share in lanes.next_batch().values() for turn in share]
        return [(turn.lane, lanes.overtakes(turn), lanes.took(turn, len(turn.values))) for turn in turns]

    assert [take_batch(), take_batch()] == [
        [("commands", True, True), ("regular", False, False), ("low", True, False)],
        [("regular", False, True), ("low", False, True)],
    ]
    assert not lanes


FILL_THE_DISK = """
import asyncio, resource, sys
from pathlib import Path
from flowbrake.streams.embedded.live import LiveEngine

async def main():
    async with LiveEngine(Path(sys.argv[1]), print) as live:
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        await live.submit("regular", [b"x" * 60_000] * 10)
        print("acknowledged", flush=True)

asyncio.run(main())
"""


def test_a_storage_fault_ends_the_process_with_nothing_acknowledged(tmp_path):
    result = subprocess.run([sys.executable, "-uc", FILL_THE_DISK, tmp_path], capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    assert "can't be written" in result.stderr


def test_a_try_that_fell_due_during_an_outage_has_all_its_time(tmp_path):
    long_ago, inbox = Stored(tmp_path), Inbox()
    with closing(long_ago.store):
        long_ago.until(0)
        long_ago.install("acme", flow(wait("1h"), {"do": "try", "action": {"do": "notify"}, "retries": 3}))
        long_ago.ping()

    async def serve():
        async with LiveEngine(tmp_path, inbox) as live:
            [step] = await inbox.wait_for("step.notify")
            await live.submit("regular", encoded(event(1, type="step.result", data={"step": step["id"], "ok": True})))

    asyncio.run(serve())
    assert (len(inbox.of("execution.completed")), inbox.of("result.failed")) == (1, [])
