"""Kept steps across the hosts of a group, past the room in a commit, and past retention."""

import asyncio
import secrets

from confluent_kafka import TopicPartition

from tests.support.hosts import OverKafka, committed, running, step, until


def state(kafka, kind, *workspaces):
    entries = [{"type": kind, "workspace": each, "time": "2026-01-05T10:00:00Z", "data": {}} for each in workspaces]
    kafka.send("workspace-facts", entries)


def mark(kafka, name):
    for partition in range(kafka.partitions):
        kafka.send("step-executions", [step(f"{name}{partition}") | {"workspace": "other"}], partition=partition)
    return {f"{name}{partition}" for partition in range(kafka.partitions)}


def host(kafka, seen, **options):
    return running(OverKafka(kafka).client(heed_pauses=True, **options), "work", lambda step: seen.append(step.id))


def test_a_host_that_joins_during_a_pause_takes_over_the_kept_steps_of_its_partition(kafka):
    kept = [[f"r{partition}/{number}" for number in range(5)] for partition in range(2)]
    state(kafka, "workspace.paused", "acme")
    for partition, names in enumerate(kept):
        kafka.send("step-executions", map(step, names), partition=partition)
    first, second = [], []

    async def main():
        async with host(kafka, first):
            marks = mark(kafka, "alone")
            await until(lambda: marks <= set(first))
            async with host(kafka, second):
                await until(lambda: mark(kafka, secrets.token_hex()) and second)
                assert not [name for name in first + second if "/" in name]
                state(kafka, "workspace.resumed", "acme")
                await until(lambda: {*kept[0], *kept[1]} <= {*first, *second})

    asyncio.run(main())
    assert sorted([name for name in seen if "/" in name] for seen in (first, second)) == kept


def test_a_step_that_was_handed_over_ahead_of_another_tenants_queue_does_not_come_again(kafka):
    queue = [step(name) | {"workspace": "other"} for name in ("b/slow", "b/queued")]
    state(kafka, "workspace.paused", "acme")
    kafka.send("step-executions", [*queue, step("a/kept")], partition=0)
    seen, stopping = [], asyncio.Event()

    async def handle(step):
        seen.append(step.id)
        await (stopping.wait() if step.id == "b/slow" else asyncio.sleep(0))

    async def main():
        async with running(OverKafka(kafka).client(heed_pauses=True), "work", handle) as task:
            await until(lambda: seen)
            state(kafka, "workspace.resumed", "acme")
            await until(lambda: "a/kept" in seen)
            task.cancel()
            asyncio.get_running_loop().call_later(0.2, stopping.set)
            await asyncio.wait([task])
        async with host(kafka, seen):
            OverKafka(kafka).send("a/new")
            await until(lambda: {"a/new", "b/queued"} <= set(seen))

    asyncio.run(main())
    assert sorted(seen) == ["a/kept", "a/new", "b/queued", "b/slow"]


def test_none_is_lost_where_more_are_paused_than_a_commit_can_name(kafka):
    tenants, seen = [secrets.token_hex(16) for _ in range(400)], []
    state(kafka, "workspace.paused", *tenants)
    kafka.send("step-executions", [step(name) | {"workspace": name} for name in tenants], partition=0)

    async def main(expected):
        async with host(kafka, seen):
            await until(lambda: expected <= set(seen))

    asyncio.run(main(mark(kafka, "live")))
    assert len(seen) == 2 and 0 < committed(kafka) < len(tenants)
    state(kafka, "workspace.resumed", *tenants)
    asyncio.run(main(set(tenants)))
    assert sorted(name for name in seen if name in tenants) == sorted(tenants)


def test_kept_steps_that_retention_removed_are_reported_and_the_rest_are_handed_over(kafka):
    state(kafka, "workspace.paused", "acme")
    OverKafka(kafka).send("a/0", "a/1", "a/2")
    seen, gaps = [], []

    async def note(gap):
        gaps.append((gap.offset, gap.oldest))

    async def main():
        async with host(kafka, seen, on_gap=note):
            marks = mark(kafka, "live")
            await until(lambda: marks <= set(seen))
            for deletion in kafka.admin.delete_records([TopicPartition(kafka.topic("step-executions"), 0, 2)]).values():
                deletion.result()
            state(kafka, "workspace.resumed", "acme")
            await until(lambda: "a/2" in seen)

    asyncio.run(main())
    assert (gaps, seen[2:]) == ([(0, 2)], ["a/2"])
