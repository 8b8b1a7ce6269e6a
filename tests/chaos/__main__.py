"""`python -m tests.chaos`: real faults on real workers and brokers. docs/guarantees.md gives the method."""

import itertools
import math
import random
import shutil
import signal
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from tests.chaos import failover, faults
from tests.chaos.rounds import BROKER_SETTINGS, Plan, Round, Tally
from tests.support.broker import Cluster, NoKafka

SHORT = {"faults": 13, "events": 60_000}
LONG = {"faults": 300, "events": 5_000_000}
ROUND_FAULTS, ROUND_EVENTS = 50, 850_000
"""New topics after so many keep a rebuild short, and the checker small."""
THREE_BROKER_SHARE = 0.06
"""Of a long run. It is small because three JVMs leave little of a small machine."""
say = partial(print, flush=True)


@click.command()
@click.option("--long", is_flag=True, help="300 faults and 5 million events; the first round is on three brokers.")
@click.option("--seed", type=int, help="Of the input and the order of faults.  [default: a new one]")
@click.option("--faults", type=click.IntRange(1), help="At least so many.  [default: 13]")
@click.option("--events", type=click.IntRange(1), help="At least so many.  [default: 60000]")
@click.option("--time-limit", type=click.IntRange(1), help="Begin no fault after so many seconds, and check what ran.")
@click.option("--brokers", type=click.Choice([1, 3]), help="Use so many in every round.")
@click.option("--only", multiple=True, type=click.Choice(list(faults.BY_NAME)), help="Only this fault; repeatable.")
@click.option("--control", is_flag=True, help="Kill workers that use no transaction, and pass if that is caught.")
@click.option("--failover", "times_failover", is_flag=True, help="Only time a takeover, with default settings.")
@click.option("--rows", type=click.IntRange(1), default=100_000, help="In each partition, for --failover.")
def main(long, seed, time_limit, brokers, only, control, times_failover, rows, **given):
    """Exits with 1 if anything was lost, repeated or wrong, or if a worker hung or crashed."""
    if "lost_leader" in only and brokers != 3:
        raise click.UsageError("A leader can be lost only with --brokers 3.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    size = {name: given[name] or usual for name, usual in (LONG if long else SHORT).items()}
    kinds = [faults.BY_NAME[name] for name in only or (["kill"] if control else faults.BY_NAME)]
    seed = random.randrange(1_000_000) if seed is None else seed
    whole = Plan(seed, **size, deadline=time.monotonic() + (time_limit or math.inf), kinds=kinds, control=control)
    folder = Path(tempfile.mkdtemp(prefix="flowbrake-chaos-"))
    try:
        if times_failover:
            passed = _time_failover(folder, rows)
        else:
            say(f"Seed {seed}. The logs are in {folder}, and stay there after a failure.")
            tally = _run(folder, whole, _layout(whole, long, brokers))
            passed = tally.findings.counts["repeated"] > 0 if control else tally.passed
    except NoKafka as reason:
        raise click.ClickException(str(reason)) from reason
    if passed:
        shutil.rmtree(folder)
    say(("The control was caught." if control else "Passed.") if passed else "FAILED.")
    sys.exit(not passed)


def _layout(whole, long, brokers):
    """For each round: its brokers, and the share of the run that is done by its end."""
    first = [(3, THREE_BROKER_SHARE)] if long and not brokers else []
    done = THREE_BROKER_SHARE if first else 0
    rounds = math.ceil(max(whole.faults / ROUND_FAULTS, whole.events / ROUND_EVENTS))
    return first + [(brokers or 1, 1 - (1 - done) * left / rounds) for left in reversed(range(rounds))]


def _kinds_in(number, rounds, nodes, kinds):
    """The slowest faults take turns where there are enough rounds."""
    absent = [faults.lost_leader] if nodes == 1 else []
    if rounds > 2:
        slow = [faults.broker_restart, faults.compaction, faults.retention]
        absent += [fault for turn, fault in enumerate(slow) if turn != number % len(slow)]
    return [fault for fault in kinds if fault not in absent] or kinds


def _run(folder, whole, layout):
    tally = Tally()

    def is_over():
        return time.monotonic() > whole.deadline or not tally.findings.clean

    try:
        for nodes, rounds in itertools.groupby(enumerate(layout), lambda each: each[1][0]):
            if is_over():
                break
            with Cluster(folder / f"{nodes}-brokers", nodes, frugal=True, settings=BROKER_SETTINGS) as cluster:
                for number, (_, share) in itertools.takewhile(lambda _: not is_over(), rounds):
                    say(f"Round {number + 1} of {len(layout)}, on {nodes} broker{'s' * (nodes > 1)}.")
                    plan = replace(
                        whole,
                        seed=whole.seed + number,
                        faults=math.ceil(whole.faults * share) - tally.faults.total(),
                        events=math.ceil(whole.events * share) - tally.findings.events,
                        kinds=_kinds_in(number, len(layout), nodes, whole.kinds),
                    )
                    problems = len(tally.problems)
                    Round(cluster, folder / f"round-{number + 1}", plan, tally, say).run()
                    if tally.findings.clean and len(tally.problems) == problems:
                        shutil.rmtree(folder / f"round-{number + 1}")
                    else:
                        say(f"Round {number + 1} failed.")
    finally:
        say(tally.report())
    if tally.passed and (tally.faults.total() < whole.faults or tally.findings.events < whole.events):
        say(f"The time limit came before {whole.faults} faults and {whole.events:,} events.")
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
