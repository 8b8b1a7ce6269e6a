"""A rebalance may end a tenure at any moment."""

import asyncio
from contextlib import closing

from flowbrake.streams.kafka.fetching import Delivery
from flowbrake.streams.kafka.folder import DataFolder
from flowbrake.streams.kafka.metrics import Metrics
from flowbrake.streams.kafka.reader import Reader
from flowbrake.streams.kafka.tenure import Resources, Tenure
from flowbrake.streams.kafka.topics import check_topics, declared
from flowbrake.streams.kafka.watchdog import Watchdog
from tests.support.workers import PATIENCE


def test_a_tenure_ends_even_if_a_partition_has_only_just_recovered(kafka, tmp_path):
    failures = []

    async def end_each_a_little_later(folder):
        reader = Reader(kafka.connection, declared())
        await reader.start()
        layout = await check_topics(kafka.connection)
        resources = Resources(kafka.connection, layout, folder, reader, Metrics(), Watchdog(60), False, failures.append)
        for turns in range(5):
            async with asyncio.timeout(PATIENCE):
                tenure = Tenure(resources, [0], Delivery.accept)
                while not tenure.recovered:  # noqa: ASYNC110 (it must see the very turn of the loop)
                    await asyncio.sleep(0)
                for _ in range(turns):
                    await asyncio.sleep(0)
                await tenure.close()
        await reader.close()

    with closing(DataFolder(tmp_path / "data")) as folder:
        asyncio.run(end_each_a_little_later(folder))
    assert not failures
