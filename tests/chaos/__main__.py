"""`python -m tests.chaos`: real faults on real workers and brokers. docs/guarantees.md gives the method."""

import itertools
import math
import random
import shutil
import signal
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from tests.chaos import broker_faults, failover, faults, kinds, network_faults
from tests.chaos.network import Network
from tests.chaos.rounds import BROKER_SETTINGS, PARTIES, Round
from tests.chaos.schedule import Plan
from tests.chaos.tally import Tally
from tests.support.broker import Cluster, NoKafka

SHORT = {"faults": 13, "broker_faults": 0, "events": 40_000}
LONG = {"faults": 1000, "broker_faults": 50, "events": 1_500_000}
LONG_NETWORK_FAULTS = 100
ROUND_FAULTS, ROUND_EVENTS = 125, 850_000
"""New topics after so many keep a rebuild short, and the checker small."""
THREE_BROKER_SHARE = 0.06
"""Of a long run's faults and events. It is small because three JVMs leave little of a small machine."""
say = partial(print, flush=True)


@click.command()
@click.option("--long", is_flag=True, help="1,000 faults of every kind; the first round is on three brokers.")
@click.option("--seed", type=int, help="Of the input and the order of faults.  [default: a new one]")
@click.option("--faults", type=click.IntRange(1), help="At least so many.  [default: 13]")
@click.option("--broker-faults", type=click.IntRange(1), help="At least so many of them on brokers.")
@click.option("--events", type=click.IntRange(1), help="At least so many.  [default: 40000]")
@click.option("--time-limit", type=click.IntRange(1), help="Begin no fault after so many seconds, and check what ran.")
@click.option("--brokers", type=click.Choice([1, 3]), help="Use so many in every round.")
@click.option("--only", multiple=True, type=click.Choice(list(kinds.BY_NAME)), help="Only this fault; repeatable.")
@click.option("--standbys", type=click.IntRange(0, 2), default=1, show_default=True, help="Of each partition.")
@click.option("--control", is_flag=True, help="Kill workers that use no transaction, and pass if that is caught.")
@click.option("--failover", "times_failover", is_flag=True, help="Only time a takeover, with default settings.")
@click.option("--rows", type=click.IntRange(1), default=100_000, help="In each partition, for --failover.")
def main(long, seed, time_limit, brokers, only, standbys, control, times_failover, rows, **given):
    """Exits with 1 if anything was lost, repeated or wrong, or if a worker hung or crashed."""
    if "lost_leader" in only and brokers != 3:
        raise click.UsageError("A leader can be lost only with --brokers 3.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    size = {name: given[name] or usual for name, usual in (LONG if long else SHORT).items()}
    usual = [faults.kill] if control else [fault for fault in kinds.TARGET if long or fault not in kinds.LONG_ONLY]
    chosen = [kinds.BY_NAME[name] for name in only] or usual
    seed = random.randrange(1_000_000) if seed is None else seed
    deadline = time.monotonic() + (time_limit or math.inf)
    whole = Plan(seed, **size, deadline=deadline, kinds=chosen, control=control, standbys=standbys)
    folder = Path(tempfile.mkdtemp(prefix="flowbrake-chaos-"))
    try:
        if times_failover:
            passed = _time_failover(folder, rows)
        else:
            say(f"Seed {seed}. The logs are in {folder}, and stay there after a failure.")
            tally = _run(folder, whole, _layout(whole, long, brokers))
            passed = tally.findings.counts["repeated"] > 0 if control else tally.passed
            if long and not (only or time_limit or given["faults"]):
                passed &= tally.faults_of(kinds.NETWORK) >= LONG_NETWORK_FAULTS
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


def _kinds_in(number, rounds, nodes, chosen):
    """The slowest faults take turns where there are enough rounds."""
    # Three brokers that stop one after another wait long for a quorum that is gone.
    absent = [broker_faults.lost_leader if nodes == 1 else broker_faults.broker_stop]
    if rounds > 2:
        slow = [network_faults.late_request, faults.compaction, faults.retention]
        absent += [fault for turn, fault in enumerate(slow) if turn != number % len(slow)]
    return [fault for fault in chosen if fault not in absent] or chosen


@contextmanager
def _brokers(folder, nodes):
    cluster = Cluster(folder / f"{nodes}-brokers", nodes, frugal=True, settings=BROKER_SETTINGS)
    with Network() as network:
        network.lead_to(cluster, PARTIES)
        with cluster:
            yield cluster, network


def _run(folder, whole, layout):
    tally = Tally()

    def is_over():
        return time.monotonic() > whole.deadline or not tally.findings.clean

    def plan_of(number, nodes, share):
        return replace(
            whole,
            seed=whole.seed + number,
            faults=math.ceil(whole.faults * share) - tally.faults.total(),
            broker_faults=math.ceil(whole.broker_faults * (number + 1) / len(layout)) - tally.faults_of(kinds.BROKERS),
            events=math.ceil(whole.events * share) - tally.findings.events,
            kinds=_kinds_in(number, len(layout), nodes, whole.kinds),
        )

    try:
        for nodes, rounds in itertools.groupby(enumerate(layout), lambda each: each[1][0]):
            if is_over():
                break
            with _brokers(folder, nodes) as (cluster, network):
                for number, (_, share) in itertools.takewhile(lambda _: not is_over(), rounds):
                    name, home = f"Round {number + 1} of {len(layout)}", folder / f"round-{number + 1}"
                    say(f"{name}, on {nodes} broker{'s' * (nodes > 1)}.")
                    if Round(cluster, network, home, plan_of(number, nodes, share), tally, say).run():
                        shutil.rmtree(home)
                        say(f"{name} passed. {tally.line().strip()}")
                    else:
                        (home / "report.md").write_text(tally.report())
                        say(f"{name} FAILED. Its logs and report.md are in {home}, and its topics in {cluster.folder}.")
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
