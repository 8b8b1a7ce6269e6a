"""The only broker that the clients know comes back at another address, behind the same bootstrap address."""

import asyncio
from contextlib import closing

from flowbrake.client import Event, KafkaClient
from tests.support.broker import Cluster
from tests.support.console import MAIL, Serve, event, read_all
from tests.support.hosts import running, until
from tests.support.workers import Installation


def test_the_console_and_a_host_find_a_broker_that_moved_and_a_worker_exits(tmp_path, start_cluster):
    seen = set()

    async def handle(step):
        seen.add(step.subject)

    async def main(cluster, kafka, owner):
        client = KafkaClient(kafka.bootstrap, prefix=kafka.prefix)

        async def send_both_ways(number):
            await client.publish(Event(**event(number, workspace="acme")))
            assert (await asyncio.to_thread(owner.post, "/v1/events", json=[event(number + 1)])).status_code == 202

        worker = kafka.worker("--stall-timeout", 15)
        await until(lambda: owner.get("/v1/workflows/mail").is_success)
        async with running(client, "consume", handle):
            await send_both_ways(1)
            await until(lambda: len(seen) == 2)

            cluster.kill()
            cluster.move()
            await asyncio.to_thread(cluster.start)
            await send_both_ways(3)
            assert await asyncio.to_thread(worker.wait_exit) == 2
            await asyncio.to_thread(kafka.worker)
            await until(lambda: len(seen) == 4 and len(read_all(owner, "/v1/steps")) == 4)
        await until(lambda: owner.get("/readyz").is_success)

    with start_cluster(Cluster.move) as cluster:
        kafka = Installation(cluster.bootstrap, tmp_path)
        kafka.publish("acme", [MAIL])
        with closing(kafka), Serve(tmp_path, *kafka.flags) as serve:
            asyncio.run(main(cluster, kafka, serve.client("owner")))
    assert seen == {"deal:1", "deal:2", "deal:3", "deal:4"}
