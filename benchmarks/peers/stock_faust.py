"""The core in Faust as it comes: an agent, a RocksDB table, `topic.send`, and its own `exactly_once`."""

import asyncio
import sys

import faust
import uvloop

from benchmarks.peers.core import Core
from benchmarks.peers.job import HEADERS, read_job
from flowbrake.processors.model.port import LOG, STEPS

job = read_job()
asyncio.set_event_loop(uvloop.new_event_loop())
app = faust.App(
    job["prefix"] + job["group"],
    broker=f"kafka://{job['broker']}",
    datadir=job["folder"],
    store="rocksdb://",
    processing_guarantee="exactly_once",
    key_serializer="raw",
    value_serializer="raw",
    topic_partitions=job["partitions"],
    topic_allow_declare=False,
    topic_disable_leader=True,
    table_standby_replicas=0,
    stream_recovery_delay=0.05,
    stream_buffer_maxsize=16_384,
    broker_check_crcs=False,
    broker_commit_interval=job["commit_seconds"],
    producer_linger=0.02,
    producer_max_batch_size=500_000,
    producer_compression_type=job["compression"],
)
table = app.Table("state", key_type=bytes, value_type=bytes)
topics = {name: app.topic(job["prefix"] + name) for name in (LOG, STEPS)}
core = Core(job["documents"])


@app.agent(app.topic(job["prefix"] + "mutations"))
async def engine(stream):
    async for event in stream.events():
        message = event.message
        changes, outputs = core.decide(event.value, message.offset, round(message.timestamp * 1000), table.get)
        for key, value in changes.items():
            if value is None:
                table.pop(key, None)
            else:
                table[key] = value
        for topic, key, value, _ in outputs:
            await topics[topic].send(key=key, value=value, headers=HEADERS)


if __name__ == "__main__":
    sys.argv[1:] = ["worker", "--without-web", "--loglevel", "warn"]
    app.main()
