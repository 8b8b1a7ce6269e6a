"""The long mode: `python -m tests.simulation --seeds 10000`."""

import time
import traceback
from collections import Counter
from itertools import product

import click

from tests.simulation.seeds import WORLDS, SeedFailed, simulate


@click.command()
@click.option("--seeds", type=click.IntRange(min=1), default=1000, show_default=True, help="Of each family.")
@click.option("--first", type=int, default=0, show_default=True, help="The first seed.")
@click.option("--preset", type=click.Choice(list(WORLDS)), help="Only this family of seeds.  [default: all]")
@click.option("--coverage", is_flag=True, help="Also count each verdict, kind of row and crash that was met.")
def main(seeds, first, preset, coverage):
    """Runs random workspaces through the engine and the commit, with crashes. Exits with 1 if a seed fails."""
    seen, failed = Counter(), 0
    families = [preset] if preset else list(WORLDS)
    for seed, family in product(range(first, first + seeds), families):
        try:
            seen += simulate(seed, family)
        except SeedFailed as error:
            failed += 1
            click.echo(traceback.format_exc() if seeds == 1 else error)
    if coverage:
        click.echo("\n".join(f"{count:>10,} {name}" for name, count in sorted(seen.items())))
    crashes = sum(count for name, count in seen.items() if name.startswith("crash"))
    ran = seeds * len(families)
    click.echo(f"{ran:,} seeds, {crashes:,} crashes, {failed:,} failed, in {time.process_time():.0f} s of CPU")
    raise SystemExit(bool(failed))


main()
