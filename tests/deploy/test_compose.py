"""What can be checked of the containers without a Docker engine: that the files agree with each other and the code."""

from pathlib import Path

import click
import pytest
from ruamel.yaml import YAML

from flowbrake.cli import main
from tests.support.broker import KAFKA_VERSION

ROOT = Path(__file__).parents[2]
SERVICES = YAML(typ="safe").load(ROOT / "docker-compose.yml")["services"]
OURS = {name: service for name, service in SERVICES.items() if "build" in service}


def parse(service, monkeypatch):
    """The options as the service's command would see them."""
    for variable, value in service["environment"].items():
        monkeypatch.setenv(variable, value)
    command, words = main, list(service["command"])
    while isinstance(command, click.Group):
        command = command.get_command(click.Context(command), words.pop(0))
    return command.make_context("flowbrake", words).params


@pytest.mark.parametrize("name", OURS)
def test_each_command_is_valid_and_names_a_listener_of_the_broker(name, monkeypatch):
    listeners = SERVICES["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"].split(",")
    assert f"INTERNAL://{parse(OURS[name], monkeypatch)['broker']}" in listeners


def test_prometheus_scrapes_every_worker(monkeypatch):
    (job,) = YAML(typ="safe").load(ROOT / "deploy/prometheus/prometheus.yml")["scrape_configs"]
    workers = {name: service for name, service in OURS.items() if service["command"][0] == "worker"}
    served = [f"{name}:{parse(service, monkeypatch)['metrics_port']}" for name, service in workers.items()]
    assert job["static_configs"] == [{"targets": served}]


def test_each_worker_is_the_standby_of_the_other(monkeypatch):
    workers = [service for service in OURS.values() if service["command"][0] == "worker"]
    assert [parse(service, monkeypatch)["standbys"] for service in workers] == [1, 1]


def test_ports_are_published_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert {port.partition(":")[0] for port in ports} == {"127.0.0.1"}


def test_mounted_folders_exist_and_no_volume_is_shared():
    sources = [volume.partition(":")[0] for service in SERVICES.values() for volume in service.get("volumes", [])]
    assert len(set(sources)) == len(sources)
    assert [source for source in sources if source.startswith("./") and not (ROOT / source).is_dir()] == []


def test_the_broker_is_the_version_that_the_tests_run():
    assert SERVICES["kafka"]["image"] == f"apache/kafka:{KAFKA_VERSION}"
