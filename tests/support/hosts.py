"""Steps for a client to consume, over either transport. A step is named `record/anything`."""

import asyncio
import secrets
from contextlib import asynccontextmanager, closing

from confluent_kafka import Consumer, TopicPartition

from flowbrake.client import HttpClient, KafkaClient
from tests.support.console import publish
from tests.support.workers import PATIENCE, eventually


def step(name, **data):
    """A step as a worker writes it."""
    usual = dict.fromkeys(("execution", "workflow", "step", "event", "cascade"), "x") | {"seq": 1, "version": 1}
    return {
        "id": name,
        "type": "step.notify",
        "source": "automation:tell",
        "workspace": "acme",
        "subject": name.split("/")[0],
        "time": "2026-01-05T09:00:00Z",
        "cause": f"cause of {name}",
        "priority": "regular",
        "data": usual | {"params": {"name": name}} | data,
    }


class OverKafka:
    def __init__(self, kafka):
        self.kafka = kafka

    def client(self, **options):
        return KafkaClient(self.kafka.bootstrap, prefix=self.kafka.prefix, **options)

    def send(self, *names):
        self.kafka.send("step-executions", map(step, names), partition=0)


class OverHttp:
    """A workspace of its own on `server`."""

    def __init__(self, server, folder):
        self.workspace = secrets.token_hex(4)
        self.admin = server.client("admin", self.workspace)
        self._host = server.client("host", self.workspace)
        self._login = server.url, server.token("host", self.workspace)
        self._bookmark = folder / "bookmark"
        self.define({"do": "notify", "name": "{{ name }}"})

    def define(self, *steps, id="tell", on="told"):
        guards = dict.fromkeys(("dedup", "burst", "hourly_caps"), "off")
        publish(self.admin, {"id": id, "triggers": [{"event": on}], "guards": guards, "steps": steps})

    def client(self, **options):
        return HttpClient(*self._login, bookmark=self._bookmark, **options)

    def send(self, *names):
        usual = {"type": "told", "source": "user"}
        events = [usual | {"id": name, "subject": name.split("/")[0], "data": {"name": name}} for name in names]
        self._host.post("/v1/events", json=events).raise_for_status()


@asynccontextmanager
async def running(client, method, handler, **options):
    """Runs `consume` or `work`, and at the end cancels it and waits for it."""
    async with client, asyncio.timeout(PATIENCE):
        task = asyncio.create_task(getattr(client, method)(handler, **options))
        try:
            yield task
        finally:
            if not task.done():
                task.cancel()
                await asyncio.wait([task])


def committed(kafka):
    """The hosts' saved place in the first partition of steps."""
    with closing(Consumer({"bootstrap.servers": kafka.bootstrap, "group.id": kafka.prefix + "host"})) as consumer:
        return consumer.committed([TopicPartition(kafka.topic("step-executions"), 0)], timeout=30)[0].offset


async def until(probe):
    return await asyncio.to_thread(eventually, probe)
