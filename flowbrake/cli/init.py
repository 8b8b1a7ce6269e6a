"""`flowbrake init`: write the files of `starter/` to a folder."""

import os
import shlex
from pathlib import Path

import click

from flowbrake.cli import Unusable
from flowbrake.printable import printable

STARTER = Path(__file__).with_name("starter")
FILES = ("workspace.yaml", "events.jsonl", "scenario.yaml")
NEXT = """\
  flowbrake check workspace.yaml                # look for mistakes and loops
  flowbrake run workspace.yaml events.jsonl     # events in, steps and log out
  flowbrake simulate scenario.yaml              # see a loop found and held
  flowbrake serve workspace.yaml --data data    # the HTTP API and the console"""


@click.command("init")
@click.argument("folder", type=click.Path(path_type=Path), default=".")
def command(folder: Path) -> None:
    """Write a starter workspace, sample events and a scenario into FOLDER (default: the current one).

    If any of the three files is there already, none is written.
    """
    if taken := [name for name in FILES if os.path.lexists(folder / name)]:
        raise Unusable(printable(f"{folder / taken[0]} already exists, so nothing was written. Name another folder."))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name in FILES:
            with (folder / name).open("xb") as file:
                file.write((STARTER / name).read_bytes())
    except OSError as error:
        raise Unusable(printable(f"{folder} can't be used as a folder to write to: {error.strerror}.")) from error
    click.echo(f"Wrote {', '.join(FILES)}. Next:")
    if folder != Path():
        click.echo(printable(f"  cd {shlex.quote(str(folder))}"))
    click.echo(NEXT)
