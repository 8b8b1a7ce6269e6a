"""`flowbrake worker`."""

import logging
from pathlib import Path
from typing import Any

import click

from flowbrake.cli import Unusable, remedies
from flowbrake.cli.options import broker_options, setting
from flowbrake.state.store import StoreError
from flowbrake.streams.kafka.connection import Connection
from flowbrake.streams.kafka.environment import drop_foreign_variables


@click.command("worker")
@broker_options()
@setting(
    "--data",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="This worker's own folder. An empty one is filled from Kafka.",
)
@setting("--metrics-port", type=click.IntRange(1, 65535), help="Serve /metrics, /healthz and /readyz here.")
@setting("--host", default="127.0.0.1", help="The address on which that port listens.")
@setting(
    "--session-timeout",
    type=click.FloatRange(1, 600),
    default=6,
    help="Seconds of silence after which the other workers take over this one's partitions.",
)
@setting(
    "--stall-timeout",
    type=click.FloatRange(min=1),
    default=60,
    help="Seconds that the worker waits for Kafka, or for its own code, before it exits.",
)
@setting(
    "--standbys",
    type=click.IntRange(0, 1000),
    default=0,
    help="How many other workers keep each partition warm, so that a takeover needn't rebuild it.",
)
@setting("--skip-lost-input", is_flag=True, help="Where retention removed unread input, report it and go on.")
@setting("--dead-letter", **remedies.dead_letter("topic"))
@setting("--set-clock-back", **remedies.SET_CLOCK_BACK)
@setting("--log-level", type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False), default="info")
def command(connection: Connection, log_level: str, **settings: Any) -> None:
    """Run one worker. Workers with the same --broker and --prefix share the partitions."""
    drop_foreign_variables()
    from flowbrake.streams.kafka.worker import (  # Faust is slow to import, and --help needs none of it
        Settings,
        run_worker,
    )

    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("flowbrake.streams").setLevel(log_level.upper())
    for library in ("faust", "mode", "flowbrake.streams.kafka.faust_app"):  # Faust logs as the subclass
        logging.getLogger(library).setLevel(logging.INFO if log_level == "debug" else logging.ERROR)
    try:
        run_worker(connection, Settings(**settings))
    except StoreError as error:
        raise Unusable(str(error)) from error
