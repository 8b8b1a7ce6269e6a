"""`python -m tests.formats` records a sample of the current stored format. A released sample is never recorded anew."""

import gzip
import json
import sys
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
from tests.formats import story
from tests.simulation.script import rows_of

SAMPLE = Path(__file__).parent / f"v{FORMAT_VERSION}"
INPUTS_TAKEN = 2


def record(folder):
    with closing(History(folder / HISTORY_FILE)) as history, closing(Database(folder)) as database:

        def fold(first, outputs):
            history.fold(Record(SOURCE, n, topic, value) for n, (topic, _, value, _) in enumerate(outputs, first))

        driver = story.Stored(folder, fold)
        with closing(driver.store):
            facts = {"cause": story.beginning(driver), "inputs_taken": INPUTS_TAKEN, "steps": len(driver.said.steps)}
            rows = rows_of(driver.store)
        facts["token"] = Tokens(database).create("acme", Role.ADMIN, name="sample")[1]

    SAMPLE.mkdir()
    with tarfile.open(SAMPLE / "data.tar.xz", "w:xz") as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and not path.name.startswith("LOG"):  # RocksDB's diary names this machine's paths
                archive.add(path, path.relative_to(folder))
    checkpoint = changelog.checkpoint("sample", 1, {"mutations": INPUTS_TAKEN})
    records = [changelog.BARRIER, (changelog.CHECKPOINT, checkpoint), *rows.items()]
    (SAMPLE / "changelog.json.gz").write_bytes(gzip.compress(json.dumps(records, default=bytes.decode).encode()))

    driver = story.Stored(folder)
    with closing(driver.store):
        facts["ending"] = story.ending(driver, facts["cause"])
    (SAMPLE / "facts.json").write_text(json.dumps(facts, indent=2) + "\n")


if SAMPLE.exists():
    sys.exit(f"{SAMPLE.name} is already recorded. A change of format needs a new version and a migration.")
with TemporaryDirectory() as scratch:
    record(Path(scratch))
