"""The options of a command that works over Kafka or over a console's HTTP API."""

import functools
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Final

import click
from click.core import ParameterSource

from flowbrake.applying.over_http import open_http
from flowbrake.applying.over_kafka import open_kafka
from flowbrake.applying.remote import Remote
from flowbrake.cli import Unusable
from flowbrake.cli.options import Command, broker_options, setting
from flowbrake.streams.kafka.connection import Connection

DEFAULT_URL: Final = "http://127.0.0.1:8080"

Connect = Callable[[], AbstractContextManager[Remote]]


def remote_options(command: Command) -> Command:
    """Gives the command `connect`, which it calls once its files have been found sound."""

    @broker_options(required=False)
    @click.option(
        "--url",
        "--server",
        "url",
        envvar="FLOWBRAKE_URL",
        show_envvar=True,
        help=f"A console, in place of --broker. With only a token, {DEFAULT_URL}.",
    )
    @setting("--token", help="The console's. Prefer the variable: other users of a machine can see a flag.")
    @setting(
        "--timeout", type=click.FloatRange(min=0, min_open=True), default=30, help="Seconds to wait for an answer."
    )
    @functools.wraps(command)
    def with_remote(
        *args: Any, connection: Connection | None, url: str | None, token: str | None, timeout: float, **kwargs: Any
    ) -> Any:
        if connection is not None and _prefers_kafka(url):
            return command(*args, connect=functools.partial(open_kafka, connection, timeout), **kwargs)
        if token is None:
            raise click.UsageError("Give --broker, or a console's --url and --token.")
        if not (token.strip() and token.isascii() and token.strip().isprintable()):
            raise Unusable("--token is not a token: make one with `flowbrake token create`.")
        return command(
            *args, connect=functools.partial(open_http, url or DEFAULT_URL, token.strip(), timeout), **kwargs
        )

    decorated: Command = with_remote
    return decorated


def _prefers_kafka(url: str | None) -> bool:
    """A flag counts for more than a variable."""
    source = click.get_current_context().get_parameter_source
    broker, console, token = (source(name) is ParameterSource.COMMANDLINE for name in ("broker", "url", "token"))
    if broker and not console:
        return True
    if not broker and (console or token):
        return False
    if url is not None:
        raise click.UsageError("Both a broker and a console are given: choose one, with --broker or --url.")
    return True
