"""`flowbrake run`: a workspace over a file or a pipe of events, with no broker."""

import gc
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

import click

from flowbrake.cli import Unusable, remedies
from flowbrake.eventfile import EventFile
from flowbrake.files import load_platform, load_workspace
from flowbrake.leaps import Leaps
from flowbrake.printable import printable
from flowbrake.processors.commands.command import Rejection
from flowbrake.processors.model.clock import parse_time
from flowbrake.processors.model.port import DEAD_LETTERS, Json, Output
from flowbrake.state.store import StoreError
from flowbrake.stdout import print_lines, printing
from flowbrake.streams.ahead import AheadWatch
from flowbrake.streams.clocks import wall_clock
from flowbrake.streams.embedded.replay import Line, Replay
from flowbrake.streams.embedded.runtime import Runtime, open_runtime
from flowbrake.streams.naming import LINE, Condemned

PROGRESS_FROM_BYTES: Final = 1 << 20
LONGEST_WAIT_SECONDS: Final = 60
# A batch makes many short-lived objects and few cycles, so the collector's default pace only costs time.
ALLOCATIONS_PER_COLLECTION: Final = 100_000


def _time(_context: click.Context, _parameter: click.Parameter, text: str | None) -> int | None:
    try:
        return None if text is None else parse_time(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


@click.command("run")
@click.argument("workspace_file", metavar="WORKSPACE.yaml")
@click.argument("events_file", metavar="EVENTS.jsonl")
@click.option(
    "--data",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="DIR",
    help="Keep the state in this folder, from one run to the next.",
)
@click.option(
    "--until",
    metavar="TIME",
    callback=_time,
    help="After the last line, move the clock on to this time, such as 2026-01-06T09:00:00Z.",
)
@click.option("--platform", "platform_file", metavar="FILE", help="The operator's defaults and ceilings.")
@click.option("--dead-letter", **remedies.dead_letter(LINE))
@click.option("--set-clock-back", **remedies.SET_CLOCK_BACK)
def command(
    workspace_file: str,
    events_file: str,
    data: Path | None,
    until: int | None,
    platform_file: str | None,
    dead_letter: Condemned,
    set_clock_back: bool,
) -> None:
    """Read events and commands, one JSON object on each line, and print every output as a line of JSON.

    With - for EVENTS.jsonl it reads standard input, and answers each line as it comes.
    """
    dead_letters: Counter[str] = Counter()

    def deliver(_first: int, outputs: list[Output]) -> None:
        print_lines([output[2] for output in outputs])
        dead_letters.update(output[3] for output in outputs if output[0] == DEAD_LETTERS)

    # An exit, unlike the default, removes the temporary state.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    try:
        with printing():
            platform = None if platform_file is None else load_platform(platform_file)
            workspace = load_workspace(workspace_file, platform)
            with EventFile(events_file) as events, open_runtime(data, deliver, dead_letter) as runtime:
                _run(runtime, workspace, platform, events, until, set_clock_back)
    except StoreError as error:
        raise Unusable(str(error)) from error
    except Rejection as rejection:
        raise click.ClickException(printable(f"{workspace_file} can't be published: {rejection}")) from rejection
    finally:
        if dead_letters:
            click.echo(_summary(dead_letters), err=True)


def _summary(dead_letters: Counter[str]) -> str:
    total = dead_letters.total()
    reasons = ", ".join(f"{number} {reason}" for reason, number in dead_letters.most_common())
    is_misshapen = "bad_json" in dead_letters or "not_an_object" in dead_letters
    advice = " Each line must be one whole JSON object, ended by LF or CRLF." if is_misshapen else ""
    return f"{total} dead letter{'s' * (total != 1)} ({reasons}).{advice}"


def _run(
    runtime: Runtime, workspace: Json, platform: Json | None, events: EventFile, until: int | None, set_clock_back: bool
) -> None:
    if runtime.in_hand.left_behind:
        click.echo(runtime.in_hand.left_behind, err=True)
    runtime.redeliver()
    ahead = AheadWatch(runtime.engine)
    if set_clock_back:
        ahead.set_back(wall_clock())
    replay = Replay(runtime, workspace, events.name, platform)
    leaps = Leaps(workspace, runtime.engine.clock)
    name = workspace["workspace"]
    was_named = False
    with _progress(events) as show_progress:
        while (lines := events.read(_seconds_to_next_timer(runtime, events))) is not None:
            if lines:
                leaps.check_lines(lines)
                replay.take(lines)
                was_named = was_named or any(_is_of(name, line) for line in lines)
            elif events.follows_wall_clock:
                replay.advance(wall_clock())
            if events.follows_wall_clock:
                ahead.look(wall_clock())
            show_progress()
    if leaps.has_schedules and not runtime.engine.clock:
        click.echo("No line set the clock going, so no schedule has fired. They begin with the first line.", err=True)
    leaps.check_until(until)
    replay.finish(until)
    if events.bytes_read and not was_named:
        click.echo(printable(f"No line has `workspace: {name}`, so none reached this file's workflows."), err=True)


def _is_of(workspace: str, line: Line) -> bool:
    return isinstance(line.parsed, dict) and str(line.parsed.get("workspace")) == workspace


def _seconds_to_next_timer(runtime: Runtime, events: EventFile) -> float | None:
    """Timers follow the wall clock only while the lines do, so a piped history gives the same as its file."""
    due = runtime.engine.next_due
    if due is None or not events.follows_wall_clock:
        return None
    return min(max(due - wall_clock(), 1) / 1000, LONGEST_WAIT_SECONDS)


@contextmanager
def _progress(events: EventFile) -> Iterator[Callable[[], None]]:
    """A bar for a long file, unless the outputs are scrolling by on the terminal anyway."""
    if (events.size or 0) < PROGRESS_FROM_BYTES or not sys.stderr.isatty() or sys.stdout.isatty():
        yield lambda: None
        return
    from rich.console import Console  # here, because most runs never pay for loading it
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Reading events", total=events.size)
        yield lambda: bar.update(task, completed=events.bytes_read)
