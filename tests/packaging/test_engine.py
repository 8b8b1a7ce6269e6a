"""However `flowbrake` is installed, it takes one top-level name, and leaves a host's own names alone."""

import json
import shutil
import sys
import sysconfig
import tarfile

import pytest

from tests.support.installs import files, install, run, top_level_names

HOST = """
import json, site, sys

site.addsitedir(sys.argv[1])
sys.path.append(sys.argv[2])
import flowbrake
from flowbrake.simulator import simulate

import processors, state, streams.feed

outcome = simulate({
    "workflows": [{"id": "greet", "triggers": [{"event": "record.created"}], "steps": [{"do": "notify"}]}],
    "timeline": [{"at": "0s", "event": {"type": "record.created", "subject": "contact:1"}}],
})
owners = [processors.OWNER, state.OWNER, streams.feed.OWNER]
print(json.dumps([flowbrake.__file__, outcome.counts()["executions"], owners]))
"""


@pytest.fixture(scope="module")
def sdist(checkout, tmp_path_factory):
    built = tmp_path_factory.mktemp("sdist")
    run(sys.executable, "-m", "hatchling", "build", "--target", "sdist", "--directory", built, cwd=checkout)
    return next(built.iterdir())


@pytest.fixture(scope="module")
def from_sdist(sdist, tmp_path_factory):
    return install(tmp_path_factory.mktemp("from-sdist"), sdist)


@pytest.fixture(scope="module")
def from_git(checkout, tmp_path_factory):
    return install(tmp_path_factory.mktemp("from-git"), f"git+{checkout.as_uri()}")


@pytest.fixture(scope="module")
def from_docker_context(checkout, tmp_path_factory):
    """Docker copies links as links, so one whose target is ignored would lead nowhere."""
    first, *exceptions, last = [
        rule for rule in (checkout / ".dockerignore").read_text().splitlines() if rule[0] != "#"
    ]
    assert (first, {rule[0] for rule in exceptions}, last) == ("*", {"!"}, "**/__pycache__"), "not what is emulated"
    context = tmp_path_factory.mktemp("docker") / "source"

    def ignored(folder, names):
        return [name for name in names if folder == str(checkout) and f"!{name}" not in exceptions]

    shutil.copytree(checkout, context, symlinks=True, ignore=ignored)
    return install(tmp_path_factory.mktemp("from-docker"), context)


@pytest.fixture(scope="module")
def editable(checkout, tmp_path_factory):
    return install(tmp_path_factory.mktemp("editable"), "--editable", checkout)


@pytest.mark.parametrize("way", ["engine", "from_sdist", "from_git", "editable"])
def test_an_install_offers_only_flowbrake(way, request):
    assert top_level_names(request.getfixturevalue(way)) == {"flowbrake"}


def test_the_wheel_holds_all_that_the_links_lead_to(engine, checkout):
    links = [path for path in (checkout / "flowbrake").iterdir() if path.is_symlink()]
    assert {"client", "processors", "state", "streams", "examples", "topics.yaml"} <= {link.name for link in links}
    for link in links:
        shipped = engine / "flowbrake" / link.name
        assert files(shipped) == files(link.resolve()) if link.is_dir() else shipped.read_bytes() == link.read_bytes()


def test_the_sdist_has_no_links_which_some_systems_cannot_unpack(sdist):
    with tarfile.open(sdist) as archive:
        assert [member.name for member in archive if not member.isfile()] == []


@pytest.mark.parametrize("way", ["from_sdist", "from_git", "from_docker_context"])
def test_every_source_gives_the_same_package(way, engine, request):
    assert files(request.getfixturevalue(way) / "flowbrake") == files(engine / "flowbrake")


@pytest.mark.parametrize("way", ["engine", "editable"])
@pytest.mark.parametrize("package", [["streams/__init__.py"], []], ids=["package", "plain folder"])
def test_a_host_with_the_engines_folder_names_can_simulate_and_import_its_own(
    way, package, request, checkout, tmp_path
):
    (tmp_path / "streams").mkdir()
    for name in ("state.py", "processors.py", "streams/feed.py", *package):
        (tmp_path / name).write_text("OWNER = 'host'")
    (tmp_path / "main.py").write_text(HOST)
    installed = request.getfixturevalue(way)

    # With -S, and the dependencies added as a plain folder, this environment's own install is out of reach.
    printed = run(sys.executable, "-S", tmp_path / "main.py", installed, sysconfig.get_path("purelib"), cwd=tmp_path)

    origin, executions, owners = json.loads(printed)
    assert origin.startswith(str(checkout if way == "editable" else installed))
    assert (executions, owners) == ({"greet": {"completed": 1}}, ["host"] * 3)
