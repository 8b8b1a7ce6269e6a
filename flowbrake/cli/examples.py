"""`flowbrake examples`: copy the examples that ship with the package to where they can be run and changed."""

import shutil
from pathlib import Path

import click

from flowbrake.cli import Unusable

SHIPPED = Path(__file__).parents[1] / "examples"


@click.command("examples")
@click.argument("folder", type=click.Path(path_type=Path), default="flowbrake-examples")
def command(folder: Path) -> None:
    """Copy the example workspaces and scenarios into FOLDER, which must be new (default: flowbrake-examples)."""
    try:
        shutil.copytree(SHIPPED, folder, ignore=shutil.ignore_patterns("__pycache__"))
    except FileExistsError as error:
        raise Unusable(f"{folder} already exists. Name a new folder.") from error
    except OSError as error:
        raise Unusable(f"The examples can't be copied to {folder}: {error}") from error
    click.echo(f"Copied the examples to {folder}. Try:\n  flowbrake simulate {folder / 'three-rule-loop.yaml'}")
