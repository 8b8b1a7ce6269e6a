"""The limit of this stack: aiokafka alone, deciding nothing.

For each batch that it fetches, it sends as much of a recording of the core's rows and outputs as so many inputs cause,
with the worker's batch size, compression and transaction: one for each batch of a partition.
"""

import asyncio
import gc
import itertools
import pickle
from collections.abc import Iterable
from pathlib import Path

import uvloop
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition

from benchmarks.peers.job import read_job
from flowbrake.streams.kafka import tuning
from flowbrake.streams.kafka.wire.filling import fill

job = read_job()
GROUP = job["prefix"] + job["group"]
RECORDED_INPUTS, RECORDING = pickle.loads((Path(job["folder"]).parent / "recording.pickle").read_bytes())


async def send(producer: AIOKafkaProducer, topic: str, partition: int, messages: Iterable[tuple]) -> None:
    """Like the worker, it fills batches through aiokafka's compiled builder."""
    sent = [await producer.send_batch(batch, topic, partition=partition) for batch in fill(producer, messages)]
    await asyncio.gather(*sent)


async def move(source: TopicPartition, batches: asyncio.Queue) -> None:
    producer = AIOKafkaProducer(
        bootstrap_servers=job["broker"],
        transactional_id=f"{GROUP}-{source.partition}",
        compression_type=tuning.COMPRESSION,
        max_batch_size=tuning.SEND_BYTES,
        retry_backoff_ms=tuning.SEND_RETRY_MS,
    )
    await producer.start()
    tapes = {place: itertools.cycle(messages) for place, messages in RECORDING.items()}
    done = 0
    while True:
        records = await batches.get()
        before, done = done, done + len(records)
        await producer.begin_transaction()
        sends = [producer.send_offsets_to_transaction({source: records[-1].offset + 1}, GROUP)]
        for (topic, shift), messages in RECORDING.items():
            if count := done * len(messages) // RECORDED_INPUTS - before * len(messages) // RECORDED_INPUTS:
                partition = (source.partition + shift) % job["partitions"]
                sends.append(
                    send(producer, job["prefix"] + topic, partition, itertools.islice(tapes[topic, shift], count))
                )
        await asyncio.gather(*sends)
        await producer.commit_transaction()


async def fetch(consumer: AIOKafkaConsumer, source: TopicPartition, batches: asyncio.Queue) -> None:
    while True:
        fetched = await consumer.getmany(source, timeout_ms=10_000, max_records=tuning.BATCH_INPUTS)
        if fetched:
            await batches.put(fetched[source])


async def main() -> None:
    consumer = AIOKafkaConsumer(
        bootstrap_servers=job["broker"],
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        max_partition_fetch_bytes=tuning.FETCH_BYTES,
        fetch_max_wait_ms=tuning.BUSY_FETCH_WAIT_MS,
    )
    await consumer.start()
    sources = [TopicPartition(job["prefix"] + "mutations", partition) for partition in range(job["partitions"])]
    consumer.assign(sources)
    gc.disable()
    async with asyncio.TaskGroup() as tasks:
        for source in sources:
            batches = asyncio.Queue(1)
            tasks.create_task(fetch(consumer, source, batches))
            tasks.create_task(move(source, batches))


if __name__ == "__main__":
    uvloop.run(main())
