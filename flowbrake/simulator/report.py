"""The report of a simulation, for a person. Users' text is never read as markup."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Final

from rich.text import Text

from flowbrake.printable import printable
from flowbrake.simulator import cascades
from flowbrake.simulator.outcome import Outcome
from flowbrake.simulator.scenario import Scenario

MAX_TREE_ROWS: Final = 120
MAX_REMARKS: Final = 10
COUNTED: Final = {
    "steps": "Steps",
    "shadow_steps": "Steps in shadow, not sent",
    "step_reasons": "Step reasons",
    "notifications": "Notifications",
}
COLOURS: Final = {
    "completed": "green",
    "waiting": "cyan",
    "skipped": "yellow",
    "held": "yellow",
    "canceled": "magenta",
    "failed": "red",
    "paused_by_failure": "red",
}


def failures(scenario: Scenario, outcome: Outcome) -> list[str]:
    """Why the scenario fails, if it does."""
    if not outcome.overran:
        return [printable(str(difference)) for difference in outcome.differences(scenario.script.expect)]
    if looping := outcome.looping():
        cause = f"Still looping: {', '.join(looping)}."
    else:
        busiest = Counter(execution.workflow for execution in outcome.executions.values()).most_common(MAX_REMARKS)
        cause = f"No loop had come round yet. The busiest workflows: {', '.join(name for name, _ in busiest)}."
    return [printable(f"Stopped at {len(outcome.executions):,} executions, past --max-executions. {cause}")]


def refusals(outcome: Outcome) -> list[str]:
    """Inputs that had no effect. They fail nothing, but are more often a slip than the point of a scenario."""
    commonest = outcome.refused_inputs.most_common(MAX_REMARKS)
    return [printable(sentence) + (f" ({number:,} times)" if number > 1 else "") for sentence, number in commonest]


def report(file: str, scenario: Scenario, outcome: Outcome) -> Iterator[Text]:
    yield Text(printable(file), "bold")
    if scenario.script.about:
        yield Text(printable(" ".join(scenario.script.about.split())))

    yield from _heading("Cascades")
    rows = _trees(outcome)
    yield from islice(rows, MAX_TREE_ROWS)
    if next(rows, None) is not None:
        yield Text("  … and more. --events prints every execution.", "dim")

    yield from _counts(outcome)
    if outcome.failed_results:
        yield from _heading("Failed results")
        for (workflow, reason, error), number in outcome.failed_results.most_common(MAX_REMARKS):
            yield Text(printable(f"  {workflow}: {number:,} {reason} ({error})"))
    if remarks := refusals(outcome):
        yield from _heading("Refused inputs")
        yield from (Text(f"  {remark}", "yellow") for remark in remarks)

    yield Text()
    if faults := failures(scenario, outcome):
        yield Text("FAILED", "bold red")
        yield from (Text(f"  {fault}", "red") for fault in faults)
    elif scenario.script.expect.model_fields_set:
        yield Text.assemble(("PASSED", "bold green"), ": the counts are as expected.")
    else:
        yield Text("The scenario has no `expect`, so nothing was checked.")


def _heading(title: str) -> Iterator[Text]:
    yield Text()
    yield Text(title, "bold")


def _trees(outcome: Outcome) -> Iterator[Text]:
    if not outcome.executions:
        yield Text("  None: no input started a workflow.")
    for trigger, branches in cascades.group(outcome.executions).items():
        yield Text("  " + printable(trigger))
        for guides, content, below in cascades.draw(branches, "  "):
            if isinstance(content, str):
                yield Text(guides + printable(content), "dim")
                continue
            yield Text.assemble((guides, "dim"), _branch(content))
            if content.first.detail and content.first.state != "completed":
                lead_in = "the first: " if content.count > 1 else ""
                yield Text(below + lead_in + printable(content.first.detail), "dim")


def _branch(branch: cascades.Branch) -> Text:
    first = branch.first
    status, _, reason = first.state.partition("/")
    where = f"on {printable(first.subject or '')}" if branch.count == 1 else f"x {branch.count:,}"
    verdict = Text(f"{status}: {reason}" if reason else status, COLOURS.get(status, ""))
    text = Text.assemble(
        (printable(first.workflow), "bold"), " (in shadow)" * first.is_in_shadow, f" {where}, ", verdict
    )
    if first.steps:
        text.append(f" [{', '.join(first.steps)}]", "dim")
    return text


def _counts(outcome: Outcome) -> Iterator[Text]:
    counts = outcome.counts()
    if executions := counts["executions"]:
        yield from _heading("Executions")
        width = max(len(printable(workflow)) for workflow in executions)
        for workflow, states in executions.items():
            yield Text(f"  {printable(workflow):{width}}  {_listed(states)}")
    for key, title in COUNTED.items():
        if counts.get(key):
            yield from _heading(title)
            yield Text(f"  {_listed(counts[key])}")
    for kind, detail in outcome.first_told.items():
        yield Text(f"  {kind}{', the first' if outcome.notifications[kind] > 1 else ''}: {printable(detail)}", "dim")


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in counts.items())
