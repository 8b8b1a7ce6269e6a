"""`flowbrake serve`: the HTTP API and the dashboard, beside Kafka or with the engine inside."""

import asyncio
import logging
import re
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from aiokafka.errors import KafkaError

from flowbrake.cli import Unusable, remedies
from flowbrake.cli.options import broker_options, setting
from flowbrake.console.database import DEFAULT_FOLDER
from flowbrake.console.errors import CannotServe, Refused
from flowbrake.console.history import UnusableHistory
from flowbrake.console.mail import MailServer, MailSettings, check_address
from flowbrake.console.server import Settings, serve
from flowbrake.files import load_platform, load_workspace
from flowbrake.processors.model.clock import parse_duration
from flowbrake.processors.model.limits import SECOND
from flowbrake.state.store import StoreError
from flowbrake.streams.kafka.connection import Connection
from flowbrake.streams.naming import Condemned


def read_with(read: Callable[[str], object]) -> Callable[[click.Context, click.Parameter, Any], object]:
    """An option's callback, from a function that raises ValueError."""

    def callback(_context: click.Context, _option: click.Parameter, given: Any) -> object:
        try:
            if isinstance(given, tuple):
                return [read(each) for each in given]
            return None if given is None else read(given)
        except ValueError as error:
            raise click.BadParameter(f"{error}.") from error

    return callback


def read_duration(text: str) -> int:
    duration = parse_duration(text)
    if duration < SECOND:
        raise ValueError("it must be 1s or more")
    return duration


def read_admin(text: str) -> tuple[str, str]:
    workspace, _, address = (part.strip() for part in text.partition("="))
    if not (workspace and address and workspace.isprintable()):
        raise ValueError("write WORKSPACE=ADDRESS, like acme=ops@example.com")
    return workspace, check_address(address)


def read_public_url(text: str) -> str:
    if not re.fullmatch(r"https?://[\w.:\[\]-]+/?", text):
        raise ValueError("write a scheme and a host with no path, like https://flowbrake.example.com")
    return text.rstrip("/")


def mail_settings(
    server: MailServer | None, authority: Path | None, sender: str, admins: list[tuple[str, str]], operators: list[str]
) -> MailSettings | None:
    if server is None and not (admins or operators):
        return None
    if server is None or not (admins or operators):
        raise Unusable("Email needs both --smtp URL and --admin WORKSPACE=ADDRESS, or --operator-mail ADDRESS.")
    try:
        trust = server.trust(authority)
    except OSError as error:
        raise Unusable(f"--smtp-ca {authority} can't be read as PEM certificates: {error.strerror}.") from error
    return MailSettings(server, trust, sender, frozenset(admins), frozenset(operators))


@click.command()
@click.argument("workspace", metavar="[WORKSPACE.yaml]", required=False, type=click.Path(path_type=Path))
@setting("--data", type=click.Path(path_type=Path), default=DEFAULT_FOLDER, metavar="DIR", help="Where all is kept.")
@setting("--host", default="127.0.0.1", help="The address to listen on.")
@setting("--port", type=click.IntRange(0, 65535), default=8080, help="0 takes any free one.")
@setting("--public-url", callback=read_with(read_public_url), metavar="URL", help="Where links lead, behind a proxy.")
@setting(
    "--retention",
    default="30d",
    callback=read_with(read_duration),
    metavar="DURATION",
    help="How long the log, step executions and notifications are kept.",
)
@setting(
    "--client-timeout",
    default="30s",
    callback=read_with(read_duration),
    metavar="DURATION",
    help="How long a client may take over a request's head, or over each 64 KiB of a body or a reply.",
)
@setting(
    "--smtp", callback=read_with(MailServer.from_url), metavar="URL", help="smtp://USER:PASSWORD@HOST, or smtps://"
)
@setting("--smtp-ca", type=click.Path(path_type=Path), help="PEM certificates to trust, in place of the system's.")
@setting(
    "--mail-from",
    default="flowbrake@localhost",
    callback=read_with(check_address),
    metavar="ADDRESS",
    help="The sender of that email.",
)
@setting(
    "--admin",
    multiple=True,
    callback=read_with(read_admin),
    metavar="WORKSPACE=ADDRESS",
    help="Who is mailed a workspace's notifications; may be repeated.",
)
@setting(
    "--operator-mail",
    multiple=True,
    callback=read_with(check_address),
    metavar="ADDRESS",
    help="Who is mailed when any workspace meets a ceiling; may be repeated.",
)
@setting(
    "--platform",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="The operator's defaults and ceilings, set at each start.",
)
@click.option("--retime", is_flag=True, help="Work out the running waits of the file's workflows again.")
@setting("--dead-letter", **remedies.dead_letter(None))
@setting("--set-clock-back", **remedies.SET_CLOCK_BACK)
@broker_options(required=False)
def command(
    workspace: Path | None,
    data: Path,
    host: str,
    port: int,
    public_url: str | None,
    retention: int,
    client_timeout: int,
    smtp: MailServer | None,
    smtp_ca: Path | None,
    mail_from: str,
    admin: list[tuple[str, str]],
    operator_mail: list[str],
    platform: Path | None,
    retime: bool,
    dead_letter: Condemned,
    set_clock_back: bool,
    connection: Connection | None,
) -> None:
    """Serve the HTTP API and the dashboard; with no --broker, the engine too.

    WORKSPACE.yaml is published at each start. Nothing is deleted, and an unchanged workflow keeps its version.
    """
    if connection and (dead_letter.work or set_clock_back):
        raise Unusable("Beside Kafka the engine runs in the workers: give --dead-letter and --set-clock-back to them.")
    if retime and not workspace:
        raise Unusable("--retime needs a WORKSPACE.yaml, whose workflows it covers.")
    mail = mail_settings(smtp, smtp_ca, mail_from, admin, operator_mail)
    platform_file = load_platform(platform) if platform else None
    workspace_file = load_workspace(workspace, platform_file) if workspace else None
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    settings = Settings(
        data,
        host,
        port,
        retention,
        workspace_file,
        connection,
        mail,
        public_url,
        client_timeout,
        dead_letter,
        set_clock_back,
        retime,
        platform_file,
    )
    try:
        asyncio.run(serve(settings, click.echo))
    except (CannotServe, Refused, StoreError, UnusableHistory) as error:
        raise Unusable(str(error)) from error
    except sqlite3.OperationalError as error:
        raise Unusable(f"The data folder {data} can't be used: {error}.") from error
    except KafkaError as error:
        raise Unusable(f"Kafka failed the console: {error!r}.") from error
