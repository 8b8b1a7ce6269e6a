"""`consume` with `concurrency`, over both transports."""

import asyncio
import random
import threading

import pytest
from confluent_kafka import TopicPartition

from flowbrake.client import ClientError
from flowbrake.client.pool import READ_AHEAD
from tests.support.console import Serve
from tests.support.hosts import OverHttp, OverKafka, committed, running, step, until


class Broken(Exception):
    pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Serve(tmp_path_factory.mktemp("serve")) as server:
        yield server


@pytest.fixture(params=[pytest.param("kafka", marks=pytest.mark.kafka), "http"])
def site(request, tmp_path):
    if request.param == "kafka":
        return OverKafka(request.getfixturevalue("kafka"))
    return OverHttp(request.getfixturevalue("server"), tmp_path)


class Handler:
    """Notes each step. Those named in `stuck` wait for `free`, and then raise `error` if there is one."""

    def __init__(self, *stuck, error=None):
        self.begun, self.done, self.free = [], [], asyncio.Event()
        self._stuck, self._error = stuck, error

    async def __call__(self, step):
        self.begun.append(name := step.params["name"])
        if name in self._stuck:
            await self.free.wait()
            if self._error:
                raise self._error
        self.done.append(name)


async def what_comes_next(site):
    """The steps that a new host is given."""
    site.send("end/0")
    async with running(site.client(), "consume", handler := Handler()):
        await until(lambda: "end/0" in handler.done)
    return handler.done[:-1]


def test_so_many_run_at_once_and_each_records_in_order(site):
    names = [f"r{n % 7}/{n}" for n in range(250)]
    site.send(*names)
    busy, crowds, done, chance = [], [], [], random.Random(1)

    async def handle(step):
        busy.append(step.subject)
        crowds.append(list(busy))
        await asyncio.sleep(chance.random() / 100)
        busy.remove(step.subject)
        done.append(step.params["name"])

    async def main():
        async with running(site.client(), "consume", handle, concurrency=4):
            await until(lambda: len(done) == len(names))

    asyncio.run(main())
    assert max(map(len, crowds)) == 4
    assert all(len(set(crowd)) == len(crowd) for crowd in crowds)
    assert sorted(done, key=lambda name: name[:2]) == sorted(names, key=lambda name: name[:2])


def test_a_stuck_step_holds_up_only_its_record_and_the_place_never_passes_it(site):
    before, after = [f"a{n}/0" for n in range(150)], [f"b{n}/0" for n in range(150)]
    site.send(*before, "slow/0", "slow/1", *after)

    async def main():
        async with running(site.client(timeout=3), "consume", handler := Handler("slow/0"), concurrency=2):
            await until(lambda: len(handler.done) == 300)
        assert "slow/1" not in handler.begun
        return await what_comes_next(site)

    again = asyncio.run(main())
    assert again[-152:] == ["slow/0", "slow/1", *after]
    assert before[0] not in again


def test_reading_stops_a_fixed_way_past_a_stuck_step_and_then_goes_on(site):
    names = [f"r{n}/0" for n in range(READ_AHEAD + 400)]
    site.send(*names)

    async def main():
        async with running(site.client(), "consume", handler := Handler(names[0]), concurrency=2):
            await until(lambda: len(handler.done) >= READ_AHEAD - 100)
            await asyncio.sleep(1)
            assert len(handler.done) < READ_AHEAD + 100
            handler.free.set()
            await until(lambda: len(handler.done) == len(names))

    asyncio.run(main())


def test_a_canceled_host_finishes_what_it_began_and_no_step_comes_twice(site):
    names = ["slow/0", "slow/1", "quick/0", *(f"slow/{n}" for n in range(2, 300))]
    site.send(*names)

    async def main():
        async with running(site.client(), "consume", handler := Handler("slow/0"), concurrency=2) as host:
            await until(lambda: handler.done)
            host.cancel()
            asyncio.get_running_loop().call_later(0.5, handler.free.set)
            await asyncio.wait([host])
        return handler.done, await what_comes_next(site)

    first, second = asyncio.run(main())
    assert first[:3] == ["quick/0", "slow/0", "slow/1"] and second
    assert sorted(first + second) == sorted(names)


@pytest.mark.parametrize(("error", "raised"), [(Broken, Broken), (asyncio.CancelledError, ClientError)])
def test_a_handlers_error_ends_it_and_that_step_comes_again_before_its_records_next(site, error, raised):
    site.send("bad/0", "bad/1", "good/0")

    async def main():
        async with running(site.client(), "consume", handler := Handler("bad/0", error=error), concurrency=2) as host:
            await until(lambda: handler.done)
            handler.free.set()
            with pytest.raises(raised):
                await host
        assert handler.begun == ["bad/0", "good/0"]
        return await what_comes_next(site)

    assert asyncio.run(main()) == ["bad/0", "bad/1", "good/0"]


def test_a_host_that_stops_waits_for_a_thread_that_it_cannot_cancel(site):
    site.send("slow/0")
    begun, free = threading.Event(), threading.Event()

    def handle(_step):
        begun.set()
        free.wait(60)

    async def main():
        async with running(site.client(timeout=2), "work", handle) as host:
            await until(begun.is_set)
            host.cancel()
            ended, _ = await asyncio.wait([host], timeout=4)
            free.set()
            await asyncio.wait([host])
            assert not ended

    asyncio.run(main())


def test_the_offset_that_a_crash_would_leave_is_that_of_the_unfinished_step(kafka):
    site = OverKafka(kafka)
    site.send("a/0", "b/0", "slow/0", "c/0", "d/0")

    async def main():
        async with running(site.client(), "consume", handler := Handler("slow/0"), concurrency=2):
            await until(lambda: len(handler.done) == 4 and committed(kafka) > 0)
            await asyncio.sleep(1.5)  # an idle fetch or two
            held = await asyncio.to_thread(committed, kafka)
            handler.free.set()
            await until(lambda: committed(kafka) == 5)
        return held

    assert asyncio.run(main()) == 2


def test_a_regular_step_takes_its_turn_beside_a_bulk_backlog(kafka):
    site, handled = OverKafka(kafka), []
    kafka.send("step-executions-bulk", [step(f"bulk{n}/0") for n in range(600)], partition=0)
    kafka.send("step-executions", [step(f"live{n}/0") for n in range(600)], partition=0)

    async def handle(step):
        handled.append(step.subject[:4])
        await asyncio.sleep(0.001 if len(set(handled)) == 2 else 0.1)

    async def main():
        async with running(site.client(), "consume", handle, concurrency=2):
            await until(lambda: len(handled) == 1200)

    asyncio.run(main())
    both = max(handled.index("bulk"), handled.index("live"))
    assert handled[both : both + 100].count("live") == 50


def test_as_hosts_join_and_leave_no_step_comes_twice_or_out_of_order(kafka):
    names = [f"p{partition}r{n % 5 // 2}/{n}" for partition in range(2) for n in range(300)]
    kafka.send("step-executions", map(step, names[:300]), partition=0)
    kafka.send("step-executions", map(step, names[300:]), partition=1)
    site, done, hosts, pace = OverKafka(kafka), [], [], [0.1]

    async def handle(step, host):
        await asyncio.sleep(pace[0])
        done.append(step.id)
        hosts.append(host)

    async def main():
        async with running(site.client(), "consume", lambda step: handle(step, 1), concurrency=4) as first:
            await until(lambda: done)
            async with running(site.client(), "consume", lambda step: handle(step, 2), concurrency=4):
                await until(lambda: 2 in hosts)
                first.cancel()
                await asyncio.wait([first])
                pace[0] = 0
                await until(lambda: set(done) == set(names))

    asyncio.run(main())
    assert sorted(done, key=lambda name: name[:4]) == sorted(names, key=lambda name: name[:4])


def test_a_host_that_joins_outwaits_another_hosts_slow_step(kafka):
    site = OverKafka(kafka)
    site.send("slow/0")

    async def main():
        async with running(site.client(), "consume", first := Handler("slow/0"), concurrency=2) as leaving:
            await until(lambda: first.begun)
            async with running(site.client(timeout=4), "consume", second := Handler(), concurrency=2) as joining:
                await asyncio.wait([joining], timeout=7)
                first.free.set()
                leaving.cancel()
                await asyncio.wait([leaving])
                site.send("slow/1")
                await until(lambda: second.done or joining.done())
        return first.done, second.done

    assert asyncio.run(main()) == (["slow/0"], ["slow/1"])


def test_a_gap_is_told_once_and_reading_goes_on(kafka):
    gaps = []

    async def note(gap):
        gaps.append((gap.offset, gap.oldest))

    async def read(name):
        async with running(site.client(on_gap=note), "consume", handler := Handler(), concurrency=2):
            await until(lambda: name in handler.done)
        return handler.done

    site = OverKafka(kafka)
    site.send("read/0")
    asyncio.run(read("read/0"))
    site.send("lost/0", "lost/1")
    for deletion in kafka.admin.delete_records([TopicPartition(kafka.topic("step-executions"), 0, 3)]).values():
        deletion.result()
    kafka.send("step-executions", [step("other/0")], partition=1)

    async def main():
        async with running(site.client(on_gap=note), "consume", Handler(), concurrency=2):
            await until(lambda: committed(kafka) == 3)

    asyncio.run(main())
    site.send("kept/0")
    assert "kept/0" in asyncio.run(read("kept/0"))
    assert gaps == [(1, 3)]


def test_no_concurrency_at_all_is_refused(site):
    async def main():
        async with site.client() as client:
            await asyncio.wait_for(client.work(print, concurrency=0), 30)

    with pytest.raises(ValueError, match="at least 1"):
        asyncio.run(main())
