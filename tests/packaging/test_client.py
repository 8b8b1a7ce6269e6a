"""`flowbrake_client`, installed from a git URL into an empty virtual environment."""

import json
import re
import subprocess
import sys
import venv
from importlib.metadata import distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.console import MAIL, Serve
from tests.support.installs import files, install, run, top_level_names


@pytest.fixture(scope="module")
def url(checkout):
    return f"git+{checkout.as_uri()}#subdirectory=client"


@pytest.fixture(scope="module")
def client(url, tmp_path_factory):
    return install(tmp_path_factory.mktemp("client"), url)


@pytest.fixture(scope="module")
def python(url, tmp_path_factory):
    """The interpreter of an environment that has only what installing the client brought."""
    folder = tmp_path_factory.mktemp("venv")
    venv.create(folder, symlinks=True)
    run(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--no-compile", url)
    return folder / "bin/python"


def installed(folder):
    """The requirements of each distribution in `folder`, by its name."""
    return {
        canonicalize_name(each.name): [Requirement(text) for text in each.requires or ()]
        for each in distributions(path=[str(folder)])
    }


def needs(requirements, extra=""):
    wanted = [each for each in requirements if not each.marker or each.marker.evaluate({"extra": extra})]
    return {canonicalize_name(each.name): each for each in wanted}


def test_it_brings_httpx_and_what_that_needs(python):
    found = installed(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    expected = ["httpx"]
    for name in expected:
        expected += needs(found[name]).keys() - expected
    assert found.keys() == {"flowbrake-client", *expected}


def test_the_extra_adds_any_aiokafka_with_every_codec(client):
    extra = needs(installed(client)["flowbrake-client"], "kafka")
    assert extra.keys() == {"httpx", "aiokafka"}
    assert extra["aiokafka"].extras == {"snappy", "lz4", "zstd"}
    assert {each.operator for each in extra["aiokafka"].specifier} <= {">="}


def test_the_readmes_host_publishes_an_event_and_gets_its_step(python, checkout, tmp_path):
    program = re.search(r"```python\n(.*?)```", (checkout / "client/README.md").read_text(), re.DOTALL)[1]
    (tmp_path / "acme.json").write_text(json.dumps({"workspace": "acme", "workflows": [MAIL]}))
    with Serve(tmp_path, tmp_path / "acme.json") as server:
        variables = {"FLOWBRAKE_URL": server.url, "FLOWBRAKE_TOKEN": server.token("host")}
        with subprocess.Popen([python, "-uc", program], env=variables, cwd=tmp_path, stdout=subprocess.PIPE) as host:
            try:
                assert host.stdout.readline() == b"send_email deal:42 {}\n"
            finally:
                host.kill()


@pytest.mark.parametrize(
    "reach", ["from flowbrake_client import KafkaClient", "flowbrake_client.Sasl", "import flowbrake_client.kafka"]
)
def test_without_the_extra_only_kafka_fails_and_names_it(python, reach):
    program = f"""
import flowbrake_client
from flowbrake_client import *

assert not hasattr(flowbrake_client, "Unknown")
try:
    {reach}
except ImportError as error:
    print(error)
"""
    assert 'pip install "flowbrake-client[kafka]"' in run(python, "-I", "-c", program)


def test_it_is_typed_and_has_the_source_of_the_engines_client(client, engine):
    assert top_level_names(client) == {"flowbrake_client"}
    assert files(client / "flowbrake_client") == files(engine / "flowbrake/client")
    assert (client / "flowbrake_client/py.typed").exists()


def test_neither_package_names_the_other(client, engine):
    both = installed(client) | installed(engine)
    assert both.keys() == {"flowbrake", "flowbrake-client"}
    assert both.keys().isdisjoint(canonicalize_name(each.name) for listed in both.values() for each in listed)


def test_side_by_side_each_keeps_its_own_modules_and_loggers(client, engine, tmp_path):
    program = """
import flowbrake.client, flowbrake_client

for package in (flowbrake.client, flowbrake_client):
    print(package.base.Refused.__module__, package.messages.Step.__module__, package.KafkaClient.__module__)
    print(package.http.log.name, package.kafka.log.name)
"""
    printed = run(sys.executable, "-c", program, cwd=tmp_path, PYTHONPATH=f"{client}:{engine}")
    modules = ("base", "messages", "kafka", "http", "kafka")
    assert printed.split() == [f"{top}.{name}" for top in ("flowbrake.client", "flowbrake_client") for name in modules]
