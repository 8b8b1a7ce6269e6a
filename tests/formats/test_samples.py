"""What each released format stored still opens whole, and goes on as it would have."""

import json
import shutil
from contextlib import closing

import pytest

from flowbrake.processors.tables.expiry import SUMMARIES_LETTER
from flowbrake.processors.tables.packs import PACKS_LETTER
from flowbrake.processors.tables.table import TABLES, PackedTable
from flowbrake.state.store import FORMAT_VERSION
from flowbrake.streams.kafka.topics import CHANGELOG
from tests.formats import story
from tests.formats.samples import HERE, RELEASED, STORIES, changelog_of, facts_of
from tests.support.console import Serve, read_all
from tests.support.workers import event, eventually


@pytest.fixture(params=range(1, FORMAT_VERSION + 1), ids="format {}".format)
def sample(request):
    return HERE / f"v{request.param}"


@pytest.fixture
def facts(sample):
    return facts_of(sample)


def texts(steps):
    return [step["data"]["params"].get("text") for step in steps]


def test_the_current_samples_have_every_kind_of_row():
    current = [name for name in STORIES if name.partition("-")[0] == f"v{FORMAT_VERSION}"]
    rows = [row for name in current for row in changelog_of(HERE / name)]
    packed = {key[0] for pack, value in rows if pack[0] == PACKS_LETTER for key, _ in json.loads(value)}
    assert packed == {letter for letter, table in TABLES.items() if isinstance(table, PackedTable)}
    assert set(TABLES) - packed - {key[0] for key, _ in rows} == {SUMMARIES_LETTER}  # which only format 1 has


@pytest.mark.parametrize("name", [name for name in STORIES if name not in RELEASED])
def test_a_story_ends_as_it_did_in_the_sample_that_was_released(name):
    endings = [facts_of(HERE / each)["ending"] for each in RELEASED if STORIES[each] is STORIES[name]]
    assert all(ending == facts_of(HERE / name)["ending"] for ending in endings)


def test_a_data_folder_and_a_cause_go_on_as_they_would_have(sample, facts, tmp_path):
    shutil.unpack_archive(sample / "data.tar.xz", tmp_path)
    driver = story.Stored(tmp_path)
    with closing(driver.store):
        assert story.ending(driver, facts["cause"]) == facts["ending"]


@pytest.mark.parametrize("sample", [HERE / "v1"], ids=["the one format of its SQLite files"])
def test_the_console_keeps_its_token_its_history_and_its_waits(sample, facts, tmp_path):
    serve = Serve(tmp_path, "--retention", "36500d")
    shutil.unpack_archive(sample / "data.tar.xz", serve.data)
    with serve:
        admin = serve.client()
        admin.headers["Authorization"] = f"Bearer {facts['token']}"
        assert texts(read_all(admin, "/v1/steps"))[0] == "before"
        assert admin.get("/workflow", params={"id": "drip"}).status_code == 200
        old = read_all(admin, "/v1/steps")[0]
        result = {"step": old["id"], "ok": False, "error": "bounced"}
        posted = {"id": "r", "type": "step.result", "source": "api", "data": result}
        serve.client("host", old["workspace"]).post("/v1/events", json=posted).raise_for_status()
        eventually(lambda: "1 step failed" in admin.get("/execution", params={"id": old["data"]["execution"]}).text)
        eventually(lambda: "returned" in texts(read_all(admin, "/v1/steps")[facts["steps"] :]), "the waits to end")


def test_a_worker_recovers_the_changelog_with_its_offsets(sample, facts, new_installation):
    kafka = new_installation(partitions=1)
    for key, value in changelog_of(sample):
        kafka.producer().produce(kafka.topic(CHANGELOG), value, key, 0)
    kafka.send("mutations", [event(n, type="sent", cause=facts["cause"]) for n in range(facts["inputs_taken"] + 1)])
    kafka.worker()
    entries = kafka.reader("execution-log").wait(1, lambda entry: entry["data"].get("workflow") == "second")
    assert [(each["data"]["event"], each["data"]["depth"]) for each in entries] == [(str(facts["inputs_taken"]), 2)]
    assert {"after", "returned", "settled"} <= set(texts(kafka.reader("step-executions").settle()))
