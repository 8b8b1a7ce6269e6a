"""The options that every command with a broker shares. Each can also be set by its FLOWBRAKE_* variable."""

import dataclasses
import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from flowbrake.cli import Unusable
from flowbrake.streams.kafka.connection import SASL_MECHANISMS, Connection, KafkaUnusable

Command = Callable[..., Any]

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class _Setting(click.Option):
    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        """For a service named `flowbrake` or `flowbrake-metrics`, Kubernetes sets our `…_PORT` to its address."""
        value = super().resolve_envvar_value(ctx)
        is_link = value and str(self.envvar).endswith("_PORT") and value.startswith(("tcp://", "udp://", "sctp://"))
        return None if is_link else value


def setting(flag: str, **attributes: Any) -> Callable[[Command], Command]:
    """An option that is also read from the environment: `--metrics-port` from FLOWBRAKE_METRICS_PORT."""
    variable = "FLOWBRAKE_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, cls=_Setting, envvar=variable, show_envvar=True, **attributes)


def broker_options(*, required: bool = True) -> Callable[[Command], Command]:
    """Gives the command a `connection`, which is None where --broker is optional and absent.

    A KafkaUnusable that the command raises ends it with that sentence and exit status 2.
    """
    options = [
        setting("--broker", metavar="HOST:PORT", required=required, help="Kafka; several with commas between."),
        setting("--prefix", default="", help="Put before every topic, group and transactional id."),
        setting("--tls", is_flag=True, help="Connect with TLS. The next two options imply it."),
        setting("--tls-ca", type=_FILE, help="PEM certificates to trust, in place of the system's."),
        setting("--tls-cert", type=_FILE, help="A PEM client certificate."),
        setting("--tls-key", type=_FILE, help="Its key, if that is a file of its own."),
        setting("--sasl-mechanism", type=click.Choice(SASL_MECHANISMS, case_sensitive=False), help="Log in with SASL."),
        setting("--sasl-username", help="The SASL user."),
        setting("--sasl-password", help="Prefer the variable: other users of a machine can see a flag."),
        setting("--sasl-token-url", metavar="URL", help="For OAUTHBEARER: where to ask for tokens."),
        setting("--sasl-client-id", help="For OAUTHBEARER: the client that asks."),
        setting("--sasl-client-secret", help="Its secret. Prefer the variable."),
        setting("--sasl-scope", help="The scope to ask for."),
        setting("--sasl-extensions", metavar="NAME=VALUE,...", help="Sent to the broker with the token."),
    ]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_connection(*args: Any, **kwargs: Any) -> Any:
            given = {field.name: kwargs.pop(field.name) for field in dataclasses.fields(Connection)}
            # aiokafka logs each retry as an error, and at debug level whole requests, passwords among them.
            logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
            try:
                return command(*args, connection=None if given["broker"] is None else Connection(**given), **kwargs)
            except KafkaUnusable as error:
                raise Unusable(str(error)) from error

        decorated: Command = with_connection
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate
