"""One broker of a Kafka release from before KRaft, with its ZooKeeper, on loopback."""

import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress

from tests.support.broker import CACHE, free_ports, jars
from tests.support.workers import eventually


def classpath(version):
    scala = "2.11" if version.startswith("0.10") else "2.12"
    artifacts = [("org.apache.kafka", f"kafka_{scala}", version), ("org.slf4j", "slf4j-simple", "1.7.36")]
    return jars(CACHE / f"kafka-{version}", artifacts)


@contextmanager
def old_broker(version, java, folder):
    """Gives its HOST:PORT."""
    keeper, port = free_ports(2)
    zookeeper = {
        "dataDir": folder / "zookeeper",
        "clientPort": keeper,
        "clientPortAddress": "127.0.0.1",
        "admin.enableServer": "false",
    }
    kafka = {
        "broker.id": 1,
        "zookeeper.connect": f"127.0.0.1:{keeper}",
        "zookeeper.connection.timeout.ms": 60_000,
        "zookeeper.session.timeout.ms": 60_000,
        "listeners": f"PLAINTEXT://127.0.0.1:{port}",
        "log.dirs": folder / "kafka",
        "auto.create.topics.enable": "false",
        "group.initial.rebalance.delay.ms": 0,
        "offsets.topic.num.partitions": 1,
        "offsets.topic.replication.factor": 1,
        "transaction.state.log.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
        "log.cleaner.dedupe.buffer.size": 16 << 20,
    }
    jvm = [java, "-Xmx384m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classpath(version)]
    with ExitStack() as stack:
        for name, main, settings, listens in (
            ("zookeeper", "org.apache.zookeeper.server.ZooKeeperServerMain", zookeeper, keeper),
            ("kafka", "kafka.Kafka", kafka, port),
        ):
            stack.enter_context(_server([*jvm, main], settings, folder / name, listens))
        yield f"127.0.0.1:{port}"


@contextmanager
def _server(command, settings, stem, port):
    properties, log = stem.with_suffix(".properties"), stem.with_suffix(".log")
    properties.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))

    def listens():
        assert process.poll() is None, log.read_text()[-2000:]
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with log.open("wb") as output, subprocess.Popen([*command, properties], stdout=output, stderr=output) as process:
        try:
            eventually(listens, f"{stem.name} to start")
            yield
        finally:
            process.kill()
