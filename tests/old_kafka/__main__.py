"""Runs Flowbrake on an old Kafka: `python -m tests.old_kafka VERSION [--java PATH]`. It exits with 1 at a failure."""

import argparse
import asyncio
import tempfile
from pathlib import Path

from flowbrake.client import Event, KafkaClient
from tests.old_kafka.broker import old_broker
from tests.support.console import Serve, accepted, command, publish, read_all
from tests.support.hosts import running, until
from tests.support.workers import NO_VOLUME_LIMITS, Installation, eventually, workflow

ASK = workflow({"do": "notify", "text": "first"}, {"do": "ask_question", "text": "?"}, {"do": "notify", "text": "last"})
RECORDS = [f"deal:{number}" for number in range(50)]


def events(kind, **data):
    usual = {"workspace": "acme", "type": kind, "source": "contact", "data": data}
    return [Event(conversation=record, **usual) for record in RECORDS]


async def host(kafka, sent, count):
    """Publishes, and gives the next `count` steps. Each call is a new member of the one group."""
    client, steps = KafkaClient(kafka.bootstrap, prefix=kafka.prefix, start="latest", heed_pauses=True), []
    async with running(client, "work", steps.append) as task:
        await client.publish(*sent)
        await until(lambda: len(steps) >= count or (task.done() and task.result()))
    return steps


def check(kafka, flags):
    applied = kafka.flowbrake("topics", "apply", "--partitions", kafka.partitions, *flags)
    assert applied.returncode == 0, applied.stderr
    yield "topics apply"

    worker = kafka.worker()
    with Serve(kafka.folder, *kafka.flags) as server:
        admin = server.client("admin")
        accepted(command(admin, "policy.set", policy=NO_VOLUME_LIMITS))
        publish(admin, ASK)
        yield "serve sends commands, and a worker commits their answers"

        steps = asyncio.run(host(kafka, events("record.created"), 2 * len(RECORDS)))
        assert sorted(step.subject for step in steps) == sorted(2 * RECORDS)
        yield "KafkaClient publishes events and gets their steps"

        worker.kill()
        kafka.worker()
        later = asyncio.run(host(kafka, events("message.received", text="yes"), len(RECORDS)))
        assert sorted((step.subject, step.params["text"]) for step in later) == [(r, "last") for r in sorted(RECORDS)]
        yield "a worker with an empty folder takes over from a killed one, and the host's group has kept its place"

        ids = sorted(step.id for step in steps + later)
        eventually(lambda: sorted(step["id"] for step in read_all(admin, "/v1/steps")) == ids, "each step once")
        yield "serve has each step once"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("version", help="a release before 4.0, like 2.4.0")
    parser.add_argument("--java", default="java", help="old releases need Java 8")
    parser.add_argument("--replication", help="for `topics apply`")
    given = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        old_broker(given.version, given.java, Path(folder)) as address,
        Installation(address, folder, create=False) as kafka,
    ):
        kafka.keeps_topics = True
        try:
            for passed in check(kafka, ["--replication", given.replication] if given.replication else []):
                print(f"Kafka {given.version}: {passed}", flush=True)
        except BaseException:
            print(*(worker.log for worker in kafka.workers))
            raise


main()
