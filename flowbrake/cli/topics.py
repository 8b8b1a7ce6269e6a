"""`flowbrake topics apply`."""

import asyncio

import click

from flowbrake.cli.options import broker_options, setting
from flowbrake.streams.kafka.cautions import cautions
from flowbrake.streams.kafka.connection import Connection
from flowbrake.streams.kafka.topics import DEFAULT_PARTITIONS, apply_topics


@click.group("topics")
def command() -> None:
    """Create or check the Kafka topics."""


@command.command()
@broker_options()
@setting(
    "--partitions",
    type=click.IntRange(1, 1024),
    help=f"For every topic, for good: the most workers that can share the work. {DEFAULT_PARTITIONS} for new topics.",
)
@setting("--replication", type=click.IntRange(1, 32767), help="Copies of each new topic; else the broker's default.")
def apply(connection: Connection, partitions: int | None, replication: int | None) -> None:
    """Create the topics that are missing, and check the others. It changes and deletes nothing."""
    layout, created = asyncio.run(apply_topics(connection, partitions, replication))
    for name, topic in layout.topics.items():
        verdict = "created" if name in created else "ok"
        shape = f"partitions: {topic.partitions}, replication: {topic.replication}"
        click.echo(f"{verdict:8}{connection.topic(name)} ({shape})")
    for caution in cautions(connection, layout):
        click.echo(f"warning: {caution}", err=True)
