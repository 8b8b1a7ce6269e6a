"""What bounds the time for which erased data stays in Kafka."""

import asyncio
from contextlib import closing

from click.testing import CliRunner

from flowbrake.cli import main
from flowbrake.streams.kafka import tenure
from flowbrake.streams.kafka.fetching import Delivery
from flowbrake.streams.kafka.folder import DataFolder
from flowbrake.streams.kafka.metrics import Metrics
from flowbrake.streams.kafka.reader import Reader
from flowbrake.streams.kafka.topics import check_topics, declared
from flowbrake.streams.kafka.watchdog import Watchdog
from tests.support.workers import eventually


def test_topics_apply_points_out_each_topic_that_has_no_bound_and_refuses_none(new_installation):
    kafka = new_installation(1)
    assert CliRunner().invoke(main, ["topics", "apply", *kafka.flags]).stderr == ""
    kafka.configure("dead-letters", "retention.ms", -1)
    kafka.configure("notifications", "segment.ms", 604_800_000)
    kafka.configure("state-changelog", "max.compaction.lag.ms", 2**63 - 1)

    applied = CliRunner().invoke(main, ["topics", "apply", *kafka.flags])

    notifications, dead_letters, changelog = applied.stderr.splitlines()
    assert applied.exit_code == 0
    assert "notifications may keep erased data for over 35 days" in notifications
    assert "dead-letters has no bound" in dead_letters and "retention.ms=2592000000" in dead_letters
    assert "state-changelog has no bound" in changelog and "max.compaction.lag.ms=86400000" in changelog


def test_an_idle_partition_that_has_erased_something_goes_on_writing_to_the_compacted_topics(
    new_installation, tmp_path, monkeypatch
):
    monkeypatch.setattr(tenure, "NUDGE_MS", 200)
    kafka, failures = new_installation(1), []
    kafka.command("acme", "record.erase", subject="deal:1")
    facts = kafka.reader("workspace-facts")

    async def own(folder):
        reader = Reader(kafka.connection, declared())
        await reader.start()
        layout = await check_topics(kafka.connection)
        given = tenure.Resources(
            kafka.connection, layout, folder, reader, Metrics(), Watchdog(60), False, failures.append
        )
        held = tenure.Tenure(given, [0], Delivery.accept)
        await asyncio.to_thread(eventually, lambda: facts.poll() or len(facts.messages) >= 4, "the nudges", 30)
        await held.close()
        await reader.close()

    with closing(DataFolder(tmp_path / "data")) as folder:
        asyncio.run(own(folder))
    assert not failures and [message.value() for message in facts.messages[1:4]] == [None] * 3
