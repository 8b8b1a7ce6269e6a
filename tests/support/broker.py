"""A real Apache Kafka for tests, from Maven Central, on free loopback ports. It needs Java 17 and Maven.

`python -m tests.support.broker FOLDER [PORT]` runs one in the foreground.
"""

import base64
import fcntl
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import trustme
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

KAFKA_VERSION = "4.3.0"
LOG4J_VERSION = "2.25.3"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
JARS = CACHE / f"kafka-{KAFKA_VERSION}"
START_SECONDS = 120

USER, PASSWORD = "flowbrake", "correct-horse-battery"
SCOPE = "kafka"
"""What an OAUTHBEARER token must have. The broker takes unsigned ones."""
SECURE_LISTENERS = {"TLS": "SSL", "MTLS": "SSL", "SASL": "SASL_PLAINTEXT", "SASLTLS": "SASL_SSL"}

FRUGAL_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
FRUGAL_SETTINGS = {
    "metadata.max.idle.interval.ms": 0,  # or it writes an empty record twice a second
    "log.cleaner.dedupe.buffer.size": 16 << 20,
    "metric.reporters": "",  # no JMX
    "num.io.threads": 3,
    "num.network.threads": 2,
    "background.threads": 2,
    "group.coordinator.threads": 1,
}


class NoKafka(Exception):
    """This machine can't run a broker. The message says why."""


# Below the system's own range, from which another socket could take one before its server starts or restarts.
_PORTS = cycle(random.Random().sample(range(12_000, 32_000), 20_000))


def free_ports(count):
    ports = []
    while len(ports) < count:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(_PORTS))):
            ports.append(port)
    return ports


def classpath():
    """Kafka's jars, fetched on first use."""
    if not shutil.which("java"):
        raise NoKafka("no Java 17 to run Kafka with")
    artifacts = [("org.apache.kafka", name, KAFKA_VERSION) for name in ("kafka_2.13", "kafka-tools", "kafka-streams")]
    artifacts += [
        ("org.apache.logging.log4j", f"log4j-{name}", LOG4J_VERSION) for name in ("api", "core", "slf4j-impl")
    ]
    return jars(JARS, artifacts)


def jars(folder, artifacts):
    """The class path of these (group, artifact, version) and what they need, which are fetched into `folder` once."""
    with _locked(folder / "lock"):
        if not (folder / "done").exists():
            _fetch_jars(folder, artifacts)
    return f"{folder}/*"


def loaded_classes():
    """An archive of the classes that a broker loads, made on first use, with which a JVM starts in half the time."""
    archive = JARS / "broker.jsa"
    with _locked(JARS / "archive-lock"), TemporaryDirectory(prefix="flowbrake-kafka-") as folder:
        if not archive.exists():
            with Cluster(folder, java_options=[*FRUGAL_JVM, f"-XX:ArchiveClassesAtExit={archive}"]) as cluster:
                cluster.kill(how=signal.SIGTERM)
    return archive


@contextmanager
def _locked(file):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _fetch_jars(folder, artifacts):
    if not shutil.which("mvn"):
        raise NoKafka("no Maven to fetch Kafka with")
    coordinates = "<groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version>"
    dependencies = "".join(f"<dependency>{coordinates.format(*each)}</dependency>" for each in artifacts)
    (folder / "pom.xml").write_text(
        f"<project><modelVersion>4.0.0</modelVersion>{coordinates.format('test', 'broker', 1)}"
        f"<dependencies>{dependencies}</dependencies></project>"
    )
    maven = ["mvn", "-q", "-B", "-f", folder / "pom.xml", "dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
    fetched = subprocess.run(maven, capture_output=True, text=True)
    if fetched.returncode:
        raise NoKafka(f"Maven couldn't fetch Kafka: {fetched.stdout[-500:]}")
    (folder / "done").touch()


class Cluster:
    """`nodes` brokers, numbered from 1, each also a controller. `settings` are added to server.properties.

    With `secure`, node 1 also has the SECURE_LISTENERS, at `address(name)`; `ca` and `client_cert` are PEM files.
    With `frugal`, it starts sooner and spends far less on compiling and on idling, but never reaches its full speed.
    """

    def __init__(self, folder, nodes=1, *, secure=False, frugal=False, settings=None, java_options=(), port=None):
        self.folder, self.nodes = Path(folder), range(1, nodes + 1)
        self.ca, self.client_cert = self.folder / "ca.pem", self.folder / "client.pem"
        self._secure, self._processes = secure, {}
        self._settings = (FRUGAL_SETTINGS if frugal else {}) | (settings or {})
        self._jvm = ["-Xmx1g", *([*FRUGAL_JVM, f"-XX:SharedArchiveFile={loaded_classes()}"] if frugal else [])]
        self._java_options = java_options
        self._id = base64.b32encode(uuid.uuid4().bytes).decode()[:21] + "A"
        names = ["PLAINTEXT", "CONTROLLER", *(SECURE_LISTENERS if secure else ())]
        ports = iter(free_ports(nodes * len(names)))
        self._ports = {node: {name: next(ports) for name in names} for node in self.nodes}
        if port:
            self._ports[1]["PLAINTEXT"] = port
        self._advertised = {node: {} for node in self.nodes}

    def add_listener(self, name, detour):
        """Before the start. It sends its clients to `detour(its address)`. Gives their bootstrap servers."""
        for node, port in zip(self.nodes, free_ports(len(self.nodes)), strict=True):
            self._ports[node][name] = port
        for node in self.nodes:
            self._advertised[node][name] = detour(self.address(name, node))
        return ",".join(self._advertised[node][name] for node in self.nodes)

    def move(self):
        """Before a start. The bootstrap addresses stay, and send their clients on to new ports."""
        self.add_listener("MOVED", str)
        for advertised in self._advertised.values():
            advertised["PLAINTEXT"] = advertised["MOVED"]

    @property
    def bootstrap(self):
        return ",".join(self.address(node=node) for node in self.nodes)

    def address(self, listener="PLAINTEXT", node=1):
        return f"127.0.0.1:{self._ports[node][listener]}"

    def pid(self, node=1):
        return self._processes[node].pid

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self, node=None, *, wait=True):
        """Start one node, or all that aren't running, on the ports and with the data that they had."""
        for each in [node] if node else self.nodes:
            if each not in self._processes:
                self._launch(each)
        if wait:
            self._wait_until_up()

    def kill(self, node=None, how=signal.SIGKILL):
        """End one node, or all. SIGTERM is a clean stop."""
        for each in [node] if node else list(self._processes):
            process = self._processes.pop(each)
            process.send_signal(how)
            process.wait()

    @contextmanager
    def frozen(self, node):
        process = self._processes[node]
        assert process.poll() is None, f"broker {node} has exited"
        process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            process.send_signal(signal.SIGCONT)

    def _launch(self, node):
        home = self.folder / f"node-{node}"
        home.mkdir(parents=True, exist_ok=True)
        properties = home / "server.properties"
        properties.write_text("".join(f"{key}={value}\n" for key, value in self._properties(node, home).items()))
        java = ["java", *self._jvm, "-cp", classpath()]
        with (home / "broker.log").open("ab") as log:
            if not (home / "data").exists():
                users = [f"--add-scram=SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]" for bits in (256, 512)]
                tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={self._id}", "-c", properties]
                subprocess.run([*java, *tool, *(users if self._secure else ())], stdout=log, stderr=log, check=True)
            self._processes[node] = subprocess.Popen(
                [*java, *self._java_options, "kafka.Kafka", properties], stdout=log, stderr=log
            )

    def _properties(self, node, home):
        copies = min(3, len(self.nodes))
        protocols = dict.fromkeys(self._ports[node], "PLAINTEXT") | SECURE_LISTENERS
        listeners = {name: self.address(name, node) for name in self._ports[node]}
        advertised = listeners | self._advertised[node]
        return {
            "process.roles": "broker,controller",
            "node.id": node,
            "log.dirs": home / "data",
            "listeners": ",".join(f"{name}://{address}" for name, address in listeners.items()),
            "advertised.listeners": ",".join(f"{name}://{address}" for name, address in advertised.items()),
            "listener.security.protocol.map": ",".join(f"{name}:{kind}" for name, kind in protocols.items()),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": ",".join(f"{each}@{self.address('CONTROLLER', each)}" for each in self.nodes),
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "default.replication.factor": copies,
            "min.insync.replicas": min(2, copies),
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": copies,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": copies,
            "transaction.state.log.min.isr": min(2, copies),
            "log.cleaner.backoff.ms": 500,
            **(self._security(home) if self._secure else {}),
            **self._settings,
        }

    def _security(self, home):
        key_store = home / "broker.pem"
        if not key_store.exists():
            authority = trustme.CA(key_type=trustme.KeyType.RSA)
            authority.cert_pem.write_to_path(self.ca)
            authority.issue_cert(USER).private_key_and_cert_chain_pem.write_to_path(self.client_cert)
            key_store.write_bytes(_pkcs8(authority.issue_cert("127.0.0.1", key_type=trustme.KeyType.RSA)))
        modules = "org.apache.kafka.common.security"
        logins = {
            "plain": f'{modules}.plain.PlainLoginModule required user_{USER}="{PASSWORD}";',
            "scram-sha-256": f"{modules}.scram.ScramLoginModule required;",
            "scram-sha-512": f"{modules}.scram.ScramLoginModule required;",
            "oauthbearer": f"{modules}.oauthbearer.OAuthBearerLoginModule required"
            f' unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="{SCOPE}";',
        }
        return {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": key_store,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca,
            "listener.name.mtls.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": ",".join(logins).upper(),
            **{
                f"listener.name.{listener}.{mechanism}.sasl.jaas.config": login
                for listener in ("sasl", "sasltls")
                for mechanism, login in logins.items()
            },
        }

    def _wait_until_up(self):
        deadline = time.monotonic() + START_SECONDS
        for node, process in self._processes.items():
            admin = AdminClient({"bootstrap.servers": self.address(node=node), "log_level": 0})
            while not _knows(admin, self._processes):
                if process.poll() is not None or time.monotonic() > deadline:
                    log = (self.folder / f"node-{node}" / "broker.log").read_text()
                    raise NoKafka(f"the broker didn't start: {log[-2000:]}")
                time.sleep(0.2)


def _knows(admin, nodes):
    try:
        return set(nodes) <= set(admin.list_topics(timeout=1).brokers)
    except KafkaException:
        return False


def _pkcs8(certificate):
    """Kafka reads no other kind of PEM key."""
    from cryptography.hazmat.primitives import serialization as pem

    key = pem.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    text = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    return text + b"".join(each.bytes() for each in certificate.cert_chain_pems)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Cluster(sys.argv[1], port=int(sys.argv[2]) if sys.argv[2:] else 9092) as cluster:
        print(f"Kafka {KAFKA_VERSION} is at {cluster.bootstrap}", flush=True)
        try:
            signal.pause()
        except KeyboardInterrupt:
            cluster.kill(how=signal.SIGTERM)
