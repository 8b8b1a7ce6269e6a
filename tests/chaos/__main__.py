"""`python -m tests.chaos`: real faults on real workers and brokers. docs/guarantees.md gives the method."""

import itertools
import math
import random
import shutil
import signal
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import click

from tests.chaos import failover, faults
from tests.chaos.rounds import BROKER_SETTINGS, Plan, Round, Tally
from tests.support.broker import Cluster, NoKafka

SHORT = {"faults": 13, "events": 60_000, "time_limit": 300}
LONG = {"faults": 300, "events": 5_000_000, "time_limit": 1800}
ROUND_FAULTS, ROUND_EVENTS = 50, 850_000
"""New topics after so many keep a rebuild short, and the checker small."""
WIND_DOWN_SECONDS = 30
say = partial(print, flush=True)


@click.command()
@click.option("--long", is_flag=True, help="300 faults and 5 million events; the first round is on three brokers.")
@click.option("--seed", type=int, help="Of the input and the order of faults.  [default: a new one]")
@click.option("--faults", type=click.IntRange(1), help="At least so many.  [default: 13]")
@click.option("--events", type=click.IntRange(1), help="At least so many.  [default: 60000]")
@click.option("--time-limit", type=click.IntRange(60), help="Seconds.  [default: 300, or 1800 with --long]")
@click.option("--brokers", type=click.Choice([1, 3]), help="Use so many in every round.")
@click.option("--only", multiple=True, type=click.Choice(list(faults.BY_NAME)), help="Only this fault; repeatable.")
@click.option("--control", is_flag=True, help="Kill workers that use no transaction, and pass if that is caught.")
@click.option("--failover", "times_failover", is_flag=True, help="Only time a takeover, with default settings.")
@click.option("--rows", type=click.IntRange(1), default=100_000, help="In each partition, for --failover.")
def main(long, seed, brokers, only, control, times_failover, rows, **given):
    """Exits with 1 if anything was lost, repeated or wrong, or if a worker hung or crashed."""
    if set(only) == {"lost_leader"} and brokers != 3:
        raise click.UsageError("A leader can be lost only with --brokers 3.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    size = {name: given[name] or usual for name, usual in (LONG if long else SHORT).items()}
    kinds = tuple(faults.BY_NAME[name] for name in only or (["kill"] if control else faults.BY_NAME))
    seed = random.randrange(1_000_000) if seed is None else seed
    folder = Path(tempfile.mkdtemp(prefix="flowbrake-chaos-"))
    try:
        if times_failover:
            passed = _time_failover(folder, rows)
        else:
            say(f"Seed {seed}. The logs are in {folder}, and stay there after a failure.")
            tally = _run(
                folder, seed, size, lambda number: brokers or (3 if long and not number else 1), kinds, control
            )
            passed = not tally.findings.clean if control else tally.passed
    except NoKafka as reason:
        raise click.ClickException(str(reason)) from reason
    if passed:
        shutil.rmtree(folder)
    say(("The control was caught." if control else "Passed.") if passed else "FAILED.")
    sys.exit(not passed)


def _run(folder, seed, size, brokers_in, kinds, control):
    tally, deadline = Tally(), time.monotonic() + size["time_limit"] - WIND_DOWN_SECONDS
    rounds = math.ceil(max(size["faults"] / ROUND_FAULTS, size["events"] / ROUND_EVENTS))
    try:
        for nodes, numbers in itertools.groupby(range(rounds), brokers_in):
            if time.monotonic() > deadline or not tally.passed:
                break
            with Cluster(folder / f"{nodes}-brokers", nodes, settings=BROKER_SETTINGS) as cluster:
                for number in numbers:
                    if time.monotonic() > deadline - WIND_DOWN_SECONDS * bool(number) or not tally.passed:
                        break
                    say(f"Round {number + 1} of {rounds}, on {nodes} broker{'s' * (nodes > 1)}.")
                    left = size["faults"] - tally.faults.total(), size["events"] - tally.findings.events
                    shares = [max(1, math.ceil(each / (rounds - number))) for each in left]
                    plan = Plan(seed + number, *shares, deadline, kinds, control)
                    Round(cluster, folder / f"round-{number + 1}", plan, tally, say).run()
                    if tally.passed:
                        shutil.rmtree(folder / f"round-{number + 1}")
    finally:
        say(tally.report())
    if tally.passed and (tally.faults.total() < size["faults"] or tally.findings.events < size["events"]):
        say(f"The time limit came before {size['faults']} faults and {size['events']:,} events.")
    return tally


def _time_failover(folder, rows):
    with Cluster(folder / "broker") as cluster:
        seconds, fewest, partitions = failover.measure(cluster, folder / "failover", rows)
    say(
        f"{seconds:.1f} s from kill -9 until all partitions flowed; the target is {failover.TARGET_SECONDS} s. "
        f"The worker had {partitions} of {failover.PARTITIONS}, each with at least {fewest:,} rows."
    )
    return seconds < failover.TARGET_SECONDS


if __name__ == "__main__":
    main()
