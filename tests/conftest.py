"""Fixtures for the tests that need a real broker. Using one marks a test `kafka`."""

import gc
import os
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryDirectory

import pytest

from tests.support.broker import Cluster, NoKafka
from tests.support.processes import forking
from tests.support.workers import Installation


def pytest_configure():
    gc.set_threshold(100_000)  # at the default, a quarter of the time to collect the tests goes to finding no garbage


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"broker", "start_cluster"} & set(getattr(item, "fixturenames", ())):
            item.add_marker(pytest.mark.kafka)
    # Files that wait for a broker or a browser are dealt among those that compute, so that no core is idle meanwhile.
    # They and the seeds come early, so that none is left to run alone at the end.
    waiting = {item.path for item in items if item.get_closest_marker("kafka") or item.get_closest_marker("browser")}
    computing = {item.path for item in items} - waiting
    turns = _spread(sorted(waiting, reverse=True), 0.6) | _spread(sorted(computing), 1)
    items.sort(key=lambda item: (item.path.name != "test_simulation.py", turns[item.path], item.path))


def _spread(paths, until):
    return {path: until * number / len(paths) for number, path in enumerate(paths)}


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config):
    """One shared broker for all the processes. If none starts, the fixture says why."""
    if "KAFKA_BOOTSTRAP" not in os.environ and config.option.markexpr != "not kafka":
        config.add_cleanup((stack := ExitStack()).close)
        with suppress(NoKafka):
            cluster = Cluster(stack.enter_context(TemporaryDirectory(prefix="flowbrake-kafka-")), frugal=True)
            os.environ["KAFKA_BOOTSTRAP"] = stack.enter_context(cluster).bootstrap


@pytest.fixture(scope="session", autouse=True)
def fork_servers():
    with forking():
        yield


@pytest.fixture(scope="session")
def start_cluster(tmp_path_factory):
    """`with start_cluster(nodes=3) as cluster:` gives brokers of the test's own, to kill or configure."""

    @contextmanager
    def start(prepare=lambda _: None, **options):
        with ExitStack() as stack:
            try:
                prepare(cluster := Cluster(tmp_path_factory.mktemp("kafka"), frugal=True, **options))
                stack.enter_context(cluster)
            except NoKafka as reason:
                if os.environ.get("REQUIRE_KAFKA") == "1":
                    pytest.fail(f"REQUIRE_KAFKA=1, but {reason}")
                pytest.skip(f"needs Kafka: {reason}")
            yield cluster

    return start


@pytest.fixture(scope="session")
def broker(start_cluster):
    """HOST:PORT of the broker that tests share: KAFKA_BOOTSTRAP, or else one started for this run."""
    if given := os.environ.get("KAFKA_BOOTSTRAP"):
        yield given
    else:
        with start_cluster() as cluster:
            yield cluster.bootstrap


@pytest.fixture
def new_installation(broker, tmp_path):
    """Makes installations on the shared broker, and closes them after the test."""
    with ExitStack() as stack:

        def make(partitions=2, **options):
            installation = stack.enter_context(Installation(broker, tmp_path, partitions, **options))
            stack.callback(lambda: [print(worker.log) for worker in installation.workers])  # shown if the test fails
            return installation

        yield make


@pytest.fixture
def kafka(new_installation):
    """An installation with two partitions, its topics made and no worker yet."""
    return new_installation()
