"""`python -m benchmarks.judge`, or `make judge`."""

from collections.abc import Iterable
from pathlib import Path

import click

from benchmarks.judge import honest, recordings, runaways, tables
from benchmarks.judge.play import play
from benchmarks.judge.world import World


@click.command()
@click.option("--seed", type=int, default=0, show_default=True, help="Of the made-up worlds.")
@click.option(
    "--recordings",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Also play each NAME.jsonl or NAME.jsonl.gz in this folder, with the workspace in NAME.yaml if there is one.",
)
@click.option("--only", default="", metavar="TEXT", help="Only the worlds with this in their name, a line for each.")
def main(seed: int, folder: Path | None, only: str) -> None:
    """Plays honest worlds and runaways under both presets, with no admin.

    An honest start is lost if a guard keeps it from ever running in full, and prompt if it is held for 5 s at most. An
    alarm is a notification above `info`. A lap is a step that sets off another event. A runaway is ended if it stops
    within 300 laps, or 1,500 where it grows, or before its recording does.
    """

    def judge(*for_each_preset: Iterable[World]) -> tables.Results:
        """A world that reacts is used up by playing it, so each preset has its own."""
        results: tables.Results = []
        for copies in zip(*for_each_preset, strict=True):
            if only in (name := copies[0].name):
                scores = [play(world, preset) for world, preset in zip(copies, tables.PRESETS, strict=True)]
                results.append((name, scores))
                if refused := scores[-1].dead_letters:
                    click.echo(f"{name}: {refused:,} events became dead letters, and aren't counted.", err=True)
        return results

    recorded = [recordings.worlds(folder) if folder else ([], []) for _ in tables.PRESETS]
    if results := judge(*(honest.worlds(seed) for _ in tables.PRESETS)):
        click.echo(tables.of_honest("honest world", results) + "\n")
    if results := judge(*(runaways.worlds(seed) for _ in tables.PRESETS)):
        click.echo(tables.of_runaways("runaway", results, each_world=bool(only)) + "\n")
        click.echo(tables.of_escapes(results) + "\n")
    if results := judge(*(calm for calm, _ in recorded)):
        click.echo(tables.of_honest("recording", results) + "\n")
    if results := judge(*(fights for _, fights in recorded)):
        click.echo(tables.of_runaways("recorded fight", results, each_world=bool(only)) + "\n")


if __name__ == "__main__":
    main()
