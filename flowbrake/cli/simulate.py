"""`flowbrake simulate`: run scenarios and check their expectations."""

import click
import orjson
from rich.console import Console
from rich.text import Text

from flowbrake.files import RefusedFile, UnreadableFile
from flowbrake.printable import printable
from flowbrake.simulator import MAX_EXECUTIONS, load_scenario, simulate
from flowbrake.simulator.report import failures, refusals, report
from flowbrake.stdout import print_lines, printing


@click.command("simulate")
@click.argument("files", metavar="SCENARIO.yaml...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print each file's counts as one line of JSON.")
@click.option("--events", "as_events", is_flag=True, help="Print every output as a line of JSON instead.")
@click.option(
    "--max-executions",
    type=click.IntRange(min=1),
    metavar="N",
    default=MAX_EXECUTIONS,
    help="Stop a scenario that passes this many executions, and name the workflows that were looping.",
)
def command(files: tuple[str, ...], as_json: bool, as_events: bool, max_executions: int) -> None:
    """Run scenarios through the real engine, on a virtual clock and against a pretend host.

    The exit status is 1 if an expectation fails or a workflow is refused, and 2 if a file can't be used.
    `flowbrake examples` gives you scenarios to start from.
    """
    statuses = []
    with printing():
        for file in files:
            try:
                statuses.append(_run(file, as_json, as_events, max_executions))
            except (UnreadableFile, RefusedFile) as error:
                error.show()
                statuses.append(error.exit_code)
            if len(files) > 1 and not (as_json or as_events):
                _show([Text()])
        if len(files) > 1 and not (as_json or as_events):
            _show([Text(f"{statuses.count(0)} of {len(files)} scenarios passed.", "bold")])
    raise SystemExit(max(statuses))


def _run(file: str, as_json: bool, as_events: bool, max_executions: int) -> int:
    scenario = load_scenario(file)
    on_output = (lambda output: print_lines([output[2]])) if as_events else None
    outcome = simulate(scenario, max_executions=max_executions, on_output=on_output)
    faults = failures(scenario, outcome)
    if as_json or as_events:
        if not as_events:
            print_lines([orjson.dumps(outcome.counts())])
        for remark in refusals(outcome) + faults:
            click.echo(f"{printable(file)}: {remark}", err=True)
    else:
        _show(list(report(file, scenario, outcome)))
    return 1 if faults else 0


def _show(lines: list[Text]) -> None:
    console = Console(soft_wrap=True)
    with console.capture() as capture:
        console.print(Text("\n").join(lines), end="")
    print_lines([capture.get().encode(console.encoding, "replace")])
