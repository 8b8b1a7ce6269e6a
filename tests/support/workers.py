"""One installation on a real broker, from outside: `flowbrake` as subprocesses, and confluent-kafka as the host."""

import asyncio
import http.client
import itertools
import json
import signal
import time
import urllib.error
import urllib.request
import uuid
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions
from prometheus_client.parser import text_string_to_metric_families

from flowbrake.streams.kafka.connection import Connection
from flowbrake.streams.kafka.partitioner import partition_of
from flowbrake.streams.kafka.topics import apply_topics, declared
from tests.support import processes
from tests.support.broker import free_ports
from tests.support.processes import FLOWBRAKE

PATIENCE = 90
"""Seconds to wait for what should happen at once. Only a failing test waits so long."""

BY_WORKSPACE = object()


def eventually(probe, what="the condition", timeout=PATIENCE):
    """The first true value that `probe()` gives."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        assert time.monotonic() < deadline, f"waited {timeout} s for {what}"
        time.sleep(0.1)
    return value


class Worker:
    """A `flowbrake worker` process, with its output in a file."""

    def __init__(self, arguments, data, log, **popen):
        self.data, self._log = Path(data), Path(log)
        (self.port,) = free_ports(1)
        with self._log.open("wb") as output:
            command = [*arguments, "--data", str(data), "--metrics-port", str(self.port)]
            self.process = processes.start(command, output, output, **popen)

    @property
    def log(self):
        return self._log.read_text()

    @property
    def running(self):
        return self.process.poll() is None

    def get(self, path):
        """(status, text), where the status is None if nothing answers."""
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            try:
                reply = direct.open(f"http://127.0.0.1:{self.port}{path}", timeout=5)
            except urllib.error.HTTPError as error:
                reply = error
            with reply:
                return reply.status, reply.read().decode()
        except (OSError, http.client.HTTPException):  # it may be killed as it answers
            return None, ""

    def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def wait_ready(self, partitions=None):
        def ready():
            assert self.running, f"the worker exited with {self.process.returncode}:\n{self.log}"
            return self.get("/readyz")[0] == 200 and partitions in (None, self.metric("flowbrake_partitions"))

        eventually(ready, "the worker to be ready")
        return self

    def wait_exit(self):
        return self.process.wait(PATIENCE)

    def stop(self):
        """A clean stop. Gives the exit status."""
        self.process.terminate()
        return self.wait_exit()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class Reader:
    """Reads the committed records of a topic from its start, and keeps them in `messages`."""

    def __init__(self, bootstrap, topic, partitions):
        settings = {"bootstrap.servers": bootstrap, "group.id": f"{topic}-reader", "enable.auto.commit": False}
        self._consumer = Consumer({**settings, "isolation.level": "read_committed", "fetch.wait.max.ms": 50})
        self._partitions = [TopicPartition(topic, number, OFFSET_BEGINNING) for number in range(partitions)]
        self._consumer.assign(self._partitions)
        self._events, self.messages = [], []

    @property
    def events(self):
        self._events += [json.loads(message.value()) for message in self.messages[len(self._events) :]]
        return self._events

    def poll(self, seconds=0.1):
        self.messages += [message for message in self._consumer.consume(10_000, seconds) if not message.error()]

    def wait(self, count, where=None, timeout=PATIENCE):
        """All the events so far that pass `where`, once there are at least `count`."""
        deadline = time.monotonic() + timeout
        self.poll(0)
        while len(found := list(filter(where, self.events))) < count:
            assert time.monotonic() < deadline, f"{self._partitions[0].topic} has {len(found)} of {count} events"
            self.poll()
        return found

    def settle(self, quiet=1.0):
        """All the events, once none has come for `quiet` seconds."""
        seen = None
        while seen != len(self.messages):
            seen = len(self.messages)
            self.poll(quiet)
        return self.events

    def close(self):
        self._consumer.close()


class Installation:
    """Topics under a prefix of their own. Closing it ends its workers and deletes them."""

    def __init__(self, bootstrap, folder, partitions=2, *, create=True):
        self.bootstrap, self.folder, self.partitions = bootstrap, Path(folder), partitions
        self.prefix = f"t{uuid.uuid4().hex[:10]}."
        self.connection = Connection(bootstrap, self.prefix)
        self.flags = ["--broker", bootstrap, "--prefix", self.prefix]
        self.admin = AdminClient({"bootstrap.servers": bootstrap, "log_level": 0})
        self.workers, self._readers, self._producers, self.keeps_topics = [], {}, {}, False
        self.folder.mkdir(parents=True, exist_ok=True)
        if create:
            self.create_topics()

    def create_topics(self):
        asyncio.run(apply_topics(self.connection, self.partitions))

    def topic(self, name):
        return self.prefix + name

    def flowbrake(self, *arguments, **run):
        """Run a command against this installation, to its end."""
        command = [*FLOWBRAKE, *map(str, arguments), *self.flags]
        return processes.run(command, PATIENCE, **run)

    def worker(self, *flags, data=None, wait=True, program=FLOWBRAKE, **popen):
        """Start a worker, on a new data folder unless given one."""
        name = self.folder / f"{self.prefix}worker-{len(self.workers)}"
        worker = Worker([*program, "worker", *self.flags, *map(str, flags)], data or name, f"{name}.log", **popen)
        self.workers.append(worker)
        return worker.wait_ready() if wait else worker

    def producer(self, **settings):
        """A shared producer that partitions as Java's does. `_` in a setting's name stands for `.`."""
        key = tuple(settings.items())
        if key not in self._producers:
            usual = {"partitioner": "murmur2_random", "enable.idempotence": True, "log_level": 0}
            given = {name.replace("_", "."): value for name, value in settings.items()}
            self._producers[key] = Producer({"bootstrap.servers": self.bootstrap, **usual, **given})
        return self._producers[key]

    def send(self, topic, events, *, key=BY_WORKSPACE, partition=-1, headers=None, **settings):
        """Produce events (mappings, or bytes as they are) and wait until the broker has them."""
        producer, failures = self.producer(**settings), []
        for count, event in enumerate(events, 1):
            is_json = isinstance(event, dict)
            producer.produce(
                self.topic(topic),
                json.dumps(event).encode() if is_json else event,
                (event.get("workspace") if is_json else None) if key is BY_WORKSPACE else key,
                partition,
                headers=headers or [],
                on_delivery=lambda error, _: error and failures.append(error),
            )
            if count % 50_000 == 0:
                producer.flush(PATIENCE)
        assert producer.flush(PATIENCE) == 0 and not failures, failures

    def command(self, workspace, kind, **data):
        """Send a command, without waiting for its answer. Gives its id."""
        name = uuid.uuid4().hex
        self.send("commands", [{"id": name, "workspace": workspace, "type": kind, "source": "user:test", "data": data}])
        return name

    def publish(self, workspace, workflows, policy=None):
        """Send the commands that publish these, without waiting for their answers."""
        if policy is not None:
            self.command(workspace, "policy.set", policy=policy)
        for definition in workflows:
            self.command(workspace, "workflow.publish", definition=definition)

    def reader(self, topic):
        if topic not in self._readers:
            self._readers[topic] = Reader(self.bootstrap, self.topic(topic), self.partitions)
        return self._readers[topic]

    def grow(self, topic, partitions):
        """The controller answers before the broker knows, so this and `configure` wait for the broker."""
        name = self.topic(topic)
        self.admin.create_partitions([NewPartitions(name, partitions)])[name].result()
        eventually(lambda: len(self.admin.list_topics().topics[name].partitions) == partitions)

    def configure(self, topic, setting, value):
        change = ConfigEntry(setting, str(value), incremental_operation=AlterConfigOpType.SET)
        resource = ConfigResource("topic", self.topic(topic), incremental_configs=[change])
        self.admin.incremental_alter_configs([resource])[resource].result()
        eventually(lambda: self.admin.describe_configs([resource])[resource].result()[setting].value == str(value))

    def delete_topics(self):
        for deletion in self.admin.delete_topics([self.topic(name) for name in declared()], request_timeout=5).values():
            try:
                deletion.result()
            except KafkaException:  # never made, or the test has stopped the broker
                continue

    def close(self):
        for worker in self.workers:
            worker.kill()
        for reader in self._readers.values():
            reader.close()
        self._producers.clear()
        if not self.keeps_topics:
            self.delete_topics()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def event(name, workspace="acme", **attributes):
    """An event that starts NOTIFY, on a record of its own."""
    usual = {"type": "record.created", "source": "user:ann", "subject": f"record:{name}"}
    return {"id": str(name), "workspace": workspace, **usual, **attributes}


def workflow(*steps, id="greet", on="record.created"):
    return {"id": id, "triggers": [{"event": on}], "steps": list(steps)}


def workspace_on(partition, partitions=2, stem="tenant"):
    """The name of a workspace that this partition owns."""
    names = (f"{stem}-{number}" for number in itertools.count())
    return next(name for name in names if partition_of(name.encode(), partitions) == partition)


NOTIFY = workflow({"do": "notify"})
NO_VOLUME_LIMITS = {"breaker": False, "hourly_caps": False}
