import asyncio
import json
import secrets
import ssl
import time
from contextlib import closing
from itertools import pairwise
from statistics import median
from unittest.mock import AsyncMock

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaTimeoutError
from confluent_kafka import TopicPartition

from flowbrake.client import Event, Gap, KafkaClient, Refused, Sasl, Unavailable
from tests.support.broker import PASSWORD, USER, free_ports
from tests.support.hosts import committed, running, until
from tests.support.workers import PATIENCE, Installation, eventually


class Enough(Exception):
    pass


def event(**attributes):
    return Event(**{"workspace": "acme", "type": "record.created", "source": "user", "subject": "deal:1"} | attributes)


def step(name):
    names = ("source", "workspace", "subject", "cause")
    data = dict.fromkeys(("execution", "workflow", "step", "event", "cascade"), "x") | {"seq": 1, "version": 1}
    envelope = {"id": name, "type": "step.notify", "time": "2026-01-05T09:00:00Z", "priority": "regular"}
    return dict.fromkeys(names, "x") | envelope | {"data": data | {"params": {}}}


def publish(client, *events):
    async def main():
        async with client:
            await client.publish(*events)

    asyncio.run(main())


def consume(client, until):
    """The ids of the steps delivered. The handler fails on the one named `until`."""
    seen = []

    async def handle(step):
        seen.append(step.id)
        if step.id == until:
            raise Enough

    async def main():
        async with client, asyncio.timeout(PATIENCE):
            await client.consume(handle)

    with pytest.raises(Enough):
        asyncio.run(main())
    return seen


def client_of(kafka, **options):
    return KafkaClient(kafka.bootstrap, prefix=kafka.prefix, **options)


def test_events_land_in_order_where_a_java_producer_would_put_them(kafka):
    workspaces = [*(f"tenant-{n}" for n in range(20)), "zürich"]
    events = [event(workspace=workspace, id=f"e{n}") for n in range(3) for workspace in workspaces]
    publish(client_of(kafka), *events, event(id="import", priority="low"))
    kafka.send("mutations", [{"workspace": workspace, "id": "peer"} for workspace in workspaces])

    reader = kafka.reader("mutations")
    reader.wait(4 * len(workspaces))
    for workspace in workspaces:
        messages = [message for message in reader.messages if message.key() == workspace.encode()]
        assert [json.loads(message.value())["id"] for message in messages] == ["e0", "e1", "e2", "peer"]
        assert len({message.partition() for message in messages}) == 1
    assert [each["id"] for each in kafka.reader("mutations-bulk").wait(1)] == ["import"]


def test_steps_of_an_aborted_transaction_are_never_delivered(kafka):
    producer = kafka.producer(transactional_id=kafka.prefix + "test")
    producer.init_transactions()
    for name, end in (("aborted", producer.abort_transaction), ("committed", producer.commit_transaction)):
        producer.begin_transaction()
        producer.produce(kafka.topic("step-executions"), json.dumps(step(name)), partition=0)
        producer.flush()
        end()
    assert consume(client_of(kafka), until="committed") == ["committed"]


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_steps_are_read(kafka, codec):
    names = [f"s{n}" for n in range(20)]
    kafka.send("step-executions", map(step, names), partition=0, compression_type=codec, linger_ms=50)
    assert consume(client_of(kafka), until=names[-1]) == names


def test_the_next_host_gets_the_step_that_failed_and_not_all_before_it(kafka):
    names = [f"s{n}" for n in range(120)]
    kafka.send("step-executions", map(step, names), partition=0)
    assert consume(client_of(kafka), until="s110") == names[:111]
    again = consume(client_of(kafka), until="s119")
    assert again == names[-len(again) :]
    assert "s110" in again and "s50" not in again


def test_a_bulk_backlog_does_not_hold_up_a_regular_step(kafka):
    backlog = 2000
    kafka.send("step-executions-bulk", (step(f"bulk{n}") for n in range(backlog)))
    seen = []

    async def handle(delivered):
        seen.append(delivered.id)
        if delivered.id == "live":
            raise Enough
        if len(seen) == 1:
            kafka.send("step-executions", [step("live")])
        await asyncio.sleep(0.01)

    async def main():
        async with client_of(kafka) as client, asyncio.timeout(PATIENCE):
            await client.consume(handle)

    with pytest.raises(Enough):
        asyncio.run(main())
    assert 1 < len(seen) < backlog


def test_a_second_host_joins_in_mid_stream_and_no_step_is_lost(kafka):
    names, seen = [], {"first": set(), "second": set()}

    async def host(name):
        async def handle(delivered):
            seen[name].add(delivered.id)
            await asyncio.sleep(0.005)

        async with client_of(kafka) as client:
            await client.consume(handle)

    async def feed_until(name):
        while not seen[name]:
            for partition in range(kafka.partitions):
                names.extend([f"s{len(names) + n}" for n in range(10)])
                kafka.send("step-executions", map(step, names[-10:]), partition=partition)
            await asyncio.sleep(0.1)

    async def main():
        async with asyncio.timeout(PATIENCE), asyncio.TaskGroup() as group:
            hosts = []
            for name in seen:
                hosts.append(group.create_task(host(name)))
                await feed_until(name)
            await asyncio.to_thread(eventually, lambda: len(seen["first"] | seen["second"]) == len(names))
            for each in hosts:
                each.cancel()

    asyncio.run(main())
    assert seen["first"] | seen["second"] == set(names)


def test_slow_hosts_with_both_lanes_backlogged_get_no_step_twice_as_one_joins_and_one_leaves(kafka):
    for topic in ("step-executions", "step-executions-bulk"):
        for partition in range(kafka.partitions):
            kafka.send(topic, [step(f"{topic}/{partition}/{n}") for n in range(60)], partition=partition)
    seen, pace = {"first": [], "second": []}, [0.2]

    async def host(name):
        async def handle(delivered):
            await asyncio.sleep(pace[0])
            seen[name].append(delivered.id)

        async with client_of(kafka) as client:
            await client.consume(handle)

    async def main():
        async with asyncio.timeout(PATIENCE), asyncio.TaskGroup() as group:
            hosts = []
            for name in seen:
                hosts.append(group.create_task(host(name)))
                await asyncio.to_thread(eventually, lambda name=name: len(seen[name]) > 2)
            hosts[0].cancel()
            await asyncio.wait(hosts[:1])
            pace[0] = 0
            await asyncio.to_thread(eventually, lambda: len({*seen["first"], *seen["second"]}) == 240)
            hosts[1].cancel()

    asyncio.run(main())
    assert len(seen["first"] + seen["second"]) == 240


def test_a_new_group_does_not_wait_out_a_fetch_for_each_quiet_partition(new_installation, monkeypatch):
    kafka, commit, times = new_installation(16), AIOKafkaConsumer.commit, []

    async def slow_commit(consumer, offsets):
        if any(partition.topic == kafka.topic("step-executions") for partition in offsets):
            times.append(time.monotonic())
            if len(times) == kafka.partitions:
                kafka.send("step-executions", [step("first")], partition=0)
        await asyncio.sleep(0.04)  # as to a distant broker
        await commit(consumer, offsets)

    monkeypatch.setattr(AIOKafkaConsumer, "commit", slow_commit)
    assert consume(client_of(kafka), until="first") == ["first"]
    assert median(later - earlier for earlier, later in pairwise(times)) < 0.4  # an empty fetch takes 0.5 s


def remove_steps(kafka, before, partition=0):
    place = TopicPartition(kafka.topic("step-executions"), partition, before)
    for deletion in kafka.admin.delete_records([place]).values():
        deletion.result()


def test_steps_that_retention_removed_are_reported_until_the_host_accepts_the_loss(kafka, caplog):
    gaps = []

    async def stop(gap):
        gaps.append(gap)
        raise Enough

    kafka.send("step-executions", [step(f"s{n}") for n in range(6)], partition=0)
    assert consume(client_of(kafka), until="s1") == ["s0", "s1"]
    remove_steps(kafka, before=4)
    assert consume(client_of(kafka), until="s4") == ["s4"]
    assert "Steps may be lost: Kafka no longer has offset 1 " in caplog.text
    remove_steps(kafka, before=5)
    for _ in range(2):
        assert consume(client_of(kafka, on_gap=stop), until="s5") == []
    assert gaps == [Gap(kafka.topic("step-executions"), 0, 4, 5)] * 2


def test_a_host_may_join_while_another_is_told_of_gaps(new_installation):
    kafka, gaps, seen = new_installation(8), [], []
    kafka.send("step-executions", [step("first")], partition=0)
    consume(client_of(kafka), until="first")
    for partition in range(kafka.partitions):
        kafka.send("step-executions", [step("lost"), step("lost")], partition=partition)
        remove_steps(kafka, before=-1, partition=partition)
        kafka.send("step-executions", [step("kept")], partition=partition)

    async def note(gap):
        gaps.append(gap.partition)
        if len(gaps) == 1:
            await asyncio.sleep(5)  # until a heartbeat has told of the second host

    async def handle(delivered):
        seen.append(delivered.id)

    async def host():
        async with client_of(kafka, on_gap=note) as client:
            await client.consume(handle)

    async def main():
        async with asyncio.timeout(PATIENCE), asyncio.TaskGroup() as group:
            hosts = []
            for done in (lambda: gaps, lambda: len(seen) >= kafka.partitions):
                hosts.append(group.create_task(host()))
                await asyncio.to_thread(eventually, done)
            for each in hosts:
                each.cancel()

    asyncio.run(main())
    assert sorted(gaps) == list(range(kafka.partitions))
    assert seen == ["kept"] * kafka.partitions


def test_the_removal_of_steps_that_were_all_read_is_no_gap(kafka, caplog):
    producer = kafka.producer(transactional_id=kafka.prefix + "test")
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(kafka.topic("step-executions"), json.dumps(step("read")), partition=0)
    producer.commit_transaction()

    async def main():
        async with running(client_of(kafka), "consume", handler := AsyncMock()):
            await until(lambda: handler.called and committed(kafka) == 2)  # past the transaction's marker

    asyncio.run(main())
    remove_steps(kafka, before=2)
    kafka.send("step-executions", [step("next")], partition=0)
    assert "next" in consume(client_of(kafka), until="next")
    assert "lost" not in caplog.text


def test_publishing_goes_on_after_a_batch_has_failed(kafka):
    kafka.configure("mutations", "max.message.bytes", 2000)

    async def main():
        async with client_of(kafka) as client:
            await client.publish(event(id="before"))
            with pytest.raises(Refused):
                await client.publish(event(data={"text": secrets.token_hex(5000)}))
            await client.publish(event(id="after"))

    asyncio.run(main())
    assert [each["id"] for each in kafka.reader("mutations").wait(2)] == ["before", "after"]


def test_a_wrong_prefix_is_named(broker):
    with pytest.raises(Refused, match=r"no topic never-made\.mutations"):
        publish(KafkaClient(broker, prefix="never-made."), event())


def test_an_unreachable_broker_is_named():
    address = f"127.0.0.1:{free_ports(1)[0]}"
    with pytest.raises(Unavailable, match=address):
        publish(KafkaClient(address), event())


@pytest.fixture(scope="module")
def secured(start_cluster, tmp_path_factory):
    with start_cluster(secure=True) as cluster:
        kafka = Installation(cluster.bootstrap, tmp_path_factory.mktemp("secured"), 1)
        with closing(kafka.reader("mutations")):
            yield cluster, kafka


def secure_client(secured, listener, sasl=None, trusted=True, **options):
    cluster, kafka = secured
    tls = ssl.create_default_context(cafile=cluster.ca if trusted else None) if "TLS" in listener else None
    return KafkaClient(cluster.address(listener), prefix=kafka.prefix, tls=tls, sasl=sasl, **options)


@pytest.mark.parametrize(("listener", "mechanism"), [("TLS", None), ("SASL", "PLAIN"), ("SASLTLS", "SCRAM-SHA-512")])
def test_tls_and_sasl_work_in_both_directions(secured, listener, mechanism):
    _, kafka = secured
    client = secure_client(secured, listener, mechanism and Sasl(mechanism, USER, PASSWORD))
    publish(client, event(id=listener))
    kafka.reader("mutations").wait(1, lambda each: each["id"] == listener)
    kafka.send("step-executions", [step(listener)])
    assert consume(client, until=listener)[-1] == listener


def test_a_wrong_password_is_named_and_not_shown(secured):
    sasl = Sasl("SCRAM-SHA-256", USER, "not-the-password")
    with pytest.raises(Refused, match="Authentication failed") as refusal:
        publish(secure_client(secured, "SASL", sasl), event())
    assert sasl.password not in f"{refusal.value} {sasl}"


@pytest.mark.parametrize(
    ("listener", "mechanism", "error", "advice"),
    [
        ("TLS", None, Unavailable, "Check the address and TLS"),
        ("SASLTLS", "PLAIN", Unavailable, "Check the address and TLS"),
        ("SASL", None, Unavailable, "whether it expects TLS or SASL"),
        ("PLAINTEXT", "PLAIN", Refused, "offers the mechanism"),
    ],
)
def test_a_listener_of_another_kind_is_told_from_a_wrong_password(secured, listener, mechanism, error, advice):
    cluster, kafka = secured
    sasl = mechanism and Sasl(mechanism, USER, PASSWORD)
    with pytest.raises(error, match=advice):
        publish(KafkaClient(cluster.address(listener), prefix=kafka.prefix, sasl=sasl), event())


def test_an_untrusted_certificate_is_named(secured):
    with pytest.raises(Unavailable, match="certificate verify failed"):
        publish(secure_client(secured, "TLS", trusted=False), event())


def test_a_buffer_that_stays_full_is_an_outage_and_no_refusal(secured, monkeypatch):
    """With a real one, the client's own timeout nearly always comes just before aiokafka's."""
    monkeypatch.setattr(AIOKafkaProducer, "send", AsyncMock(side_effect=KafkaTimeoutError))
    with pytest.raises(Unavailable, match="KafkaTimeoutError"):
        publish(secure_client(secured, "PLAINTEXT"), event())


def test_when_the_broker_dies_publishing_gives_up_and_the_handler_s_error_ends_consume(secured):
    """Last in this file, since it ends the broker."""
    cluster, kafka = secured
    unheard = {"step-executions", "step-executions-bulk"}
    for topic in unheard:
        kafka.send(topic, [step(topic)])

    async def main():
        async with asyncio.timeout(PATIENCE), secure_client(secured, "PLAINTEXT", timeout=2) as client:

            async def handle(delivered):
                unheard.discard(delivered.id)
                if unheard:  # a lane that is still joining would end `consume` with an error of its own
                    return
                await client.publish(event())
                cluster.kill()
                await client.publish(event())

            await client.consume(handle)

    with pytest.raises(Unavailable, match="didn't confirm the events"):
        asyncio.run(main())
