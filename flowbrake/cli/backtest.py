"""`flowbrake backtest`"""

import asyncio
import json
from contextlib import aclosing, suppress
from pathlib import Path

import click

from flowbrake.backtest import Backtest, report
from flowbrake.backtest.topics import read_topics
from flowbrake.cli import Unusable
from flowbrake.cli.options import broker_options
from flowbrake.eventfile import EventFile
from flowbrake.files import load_platform, load_workspace
from flowbrake.printable import printable
from flowbrake.processors.commands.command import Rejection
from flowbrake.processors.model.clock import parse_duration, parse_time
from flowbrake.processors.model.limits import DAY
from flowbrake.streams.clocks import wall_clock
from flowbrake.streams.kafka.connection import Connection

_FILE = click.Path(path_type=Path)


def _time(context: click.Context, parameter: click.Parameter, text: str | None) -> int | None:
    try:
        return None if text is None else parse_time(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


def _time_or_age(context: click.Context, parameter: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    with suppress(ValueError):
        age = parse_duration(text)
        if not text.isdecimal() or age < 10 * 365 * DAY:  # a larger number is a time in epoch seconds
            return wall_clock() - age
    with suppress(ValueError):
        return parse_time(text)
    raise click.BadParameter("give a duration, such as 7d, or a time with its zone, such as 2026-01-05T09:00:00Z")


@click.command("backtest")
@click.argument("new", type=_FILE)
@click.argument("events", type=click.Path(allow_dash=True), required=False)
@click.option("--against", "old", type=_FILE, required=True, metavar="OLD", help="The version to compare with.")
@click.option("--platform", "platform_file", type=_FILE, metavar="FILE", help="Run both under this platform file.")
@click.option("--since", callback=_time_or_age, metavar="TIME", help="Begin at this time, or this long ago (7d).")
@click.option("--until", callback=_time, metavar="TIME", help="Move the clock on after the last input, to end waits.")
@click.option("--examples", type=click.IntRange(0, 1000), default=3, help="Events shown for each kind of change.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as one JSON object.")
@broker_options(required=False)
def command(
    new: Path,
    events: str | None,
    old: Path,
    platform_file: Path | None,
    since: int | None,
    until: int | None,
    examples: int,
    as_json: bool,
    connection: Connection | None,
) -> None:
    """Run recorded events through the workspace files NEW and OLD, and show what differs.

    The events come from the file EVENTS (- for standard input), or from the input topics with --broker and --since.
    Nothing is written to Kafka, and no step reaches a host.
    """
    _require_one_source(events, connection, since)
    platform = None if platform_file is None else load_platform(platform_file)
    before, after = load_workspace(old, platform), load_workspace(new, platform)
    if before["workspace"] != after["workspace"]:
        owners = f"{new} is for the workspace {after['workspace']}, but {old} is for {before['workspace']}"
        raise Unusable(printable(f"{owners}. A backtest compares two versions of one."))
    try:
        with Backtest(before, after, examples=examples, platform=platform) as backtest:
            if events is not None:
                with EventFile(events) as file:
                    while (lines := file.read()) is not None:
                        backtest.take(line for line in lines if since is None or line.at >= since)
            elif connection is not None and since is not None:
                asyncio.run(_take_topics(backtest, connection, since))
            backtest.finish(until)
    except Rejection as rejection:
        raise click.ClickException(printable(f"{new} or {old} can't be published: {rejection}")) from rejection
    click.echo(json.dumps(report.as_json(backtest)) if as_json else report.as_text(backtest))


def _require_one_source(events: str | None, connection: Connection | None, since: int | None) -> None:
    # A broker that is only set in the environment doesn't get in a file's way.
    typed = click.get_current_context().get_parameter_source("broker") is click.core.ParameterSource.COMMANDLINE
    if events is not None and typed:
        raise click.UsageError("Give either an events file or --broker, not both.")
    if events is None and connection is None:
        raise click.UsageError("Give an events file, or --broker and --since.")
    if events is None and since is None:
        raise click.UsageError("--broker needs --since, such as --since 24h.")


async def _take_topics(backtest: Backtest, connection: Connection, since: int) -> None:
    async with aclosing(read_topics(connection, since)) as recording:
        async for lines in recording:
            backtest.take(lines)
