"""`python -m tests.formats` records anew each sample of the stored format that has not been released."""

import gzip
import json
import tarfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from flowbrake.console.access import Role
from flowbrake.console.database import Database
from flowbrake.console.history import History, Record
from flowbrake.console.links.embedded import SOURCE
from flowbrake.console.server import HISTORY_FILE
from flowbrake.console.tokens import Tokens
from flowbrake.state.store import FORMAT_VERSION
from flowbrake.streams.kafka import changelog
from tests.formats.samples import HERE, RELEASED, STORIES
from tests.formats.story import Stored
from tests.simulation.script import rows_of

INPUTS_TAKEN = 2


def record(sample, story, folder):
    with closing(History(folder / HISTORY_FILE)) as history, closing(Database(folder)) as database:

        def fold(first, outputs):
            history.fold(Record(SOURCE, n, topic, value) for n, (topic, _, value, _) in enumerate(outputs, first))

        driver = Stored(folder, fold)
        with closing(driver.store):
            facts = {"cause": story.beginning(driver), "inputs_taken": INPUTS_TAKEN, "steps": len(driver.said.steps)}
            rows = rows_of(driver.store)
        facts["token"] = Tokens(database).create("acme", Role.ADMIN, name="sample")[1]

    sample.mkdir(exist_ok=True)
    with tarfile.open(sample / "data.tar.xz", "w:xz") as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and not path.name.startswith("LOG"):  # RocksDB's diary names this machine's paths
                archive.add(path, path.relative_to(folder))
    checkpoint = changelog.checkpoint("sample", 1, {"mutations": INPUTS_TAKEN})
    records = [changelog.barrier_of(FORMAT_VERSION), (changelog.CHECKPOINT, checkpoint), *rows.items()]
    (sample / "changelog.json.gz").write_bytes(gzip.compress(json.dumps(records, default=bytes.decode).encode()))

    driver = Stored(folder)
    with closing(driver.store):
        facts["ending"] = story.ending(driver, facts["cause"])
    (sample / "facts.json").write_text(json.dumps(facts, indent=2) + "\n")


for name in STORIES.keys() - RELEASED:
    with TemporaryDirectory() as scratch:
        record(HERE / name, STORIES[name], Path(scratch))
    print(f"{name} is recorded. Read the change to its facts.json before you commit it.")
