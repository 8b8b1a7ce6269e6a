"""A finished backtest, for a person or as JSON."""

from collections import Counter
from collections.abc import Iterator
from typing import Final

from flowbrake.backtest.replay import Backtest
from flowbrake.printable import printable
from flowbrake.processors.model.clock import format_time
from flowbrake.processors.model.port import Json

CAVEAT: Final = (
    "Recorded events can't show reactions to steps that never ran, and they still hold the reactions to steps that "
    "the new version would not take. To see whole cascades, use `flowbrake check` and `flowbrake simulate`."
)
LEFT_OUT: Final = {
    "other_workspaces": "Inputs of other workspaces, left out",
    "defining_commands": "Commands that publish, delete or set the policy, left out",
}


def as_json(backtest: Backtest) -> Json:
    comparison = backtest.comparison
    first, last = map(format_time, backtest.span) if backtest.span else (None, None)
    return {
        "workspace": backtest.workspace,
        "inputs": backtest.inputs,
        "from": first,
        "to": last,
        "left_out": backtest.left_out,
        "dead_letters": comparison.totals["new"].dead_letters,
        "attempts": backtest.attempts,
        **{side: totals.as_json() for side, totals in comparison.totals.items()},
        "changes": [
            {**change._asdict(), "count": count, "examples": comparison.examples[change]}
            for change, count in comparison.changes.most_common()
        ],
        "note": CAVEAT,
    }


def as_text(backtest: Backtest) -> str:
    return "\n".join(map(printable, _lines(backtest)))


def _lines(backtest: Backtest) -> Iterator[str]:
    comparison = backtest.comparison
    old, new = comparison.totals["old"], comparison.totals["new"]
    span = f", from {format_time(backtest.span[0])} to {format_time(backtest.span[1])}" if backtest.span else ""
    yield f"Inputs of {backtest.workspace}: {backtest.inputs:,}{span}"
    yield from (f"{LEFT_OUT[why]}: {count:,}" for why, count in backtest.left_out.items())
    if new.dead_letters:
        yield f"Dead letters among the inputs: {new.dead_letters:,}"
    for side, attempts in backtest.attempts.items():
        if attempts:
            yield (
                f"Attempts of `try` steps, {side}: {attempts['recorded']:,} with a recorded result, "
                f"{attempts['assumed']:,} with none, taken to succeed with no value"
            )
    yield ""
    if not backtest.inputs:
        yield "There is nothing to compare."
    elif not comparison.changes:
        yield "No difference: every execution ends the same way, with the same steps."
    else:
        yield f"Executions that differ: {comparison.changes.total():,}"

    for workflow in sorted({change.workflow for change in comparison.changes}):
        yield from _table(f"Workflow {workflow}", *(it.executions.get(workflow, Counter()) for it in (old, new)))
        for change, count in comparison.changes.most_common():
            if change.workflow == workflow:
                outcome = f"{change.old}, with other steps" if change.old == change.new else " -> ".join(change[1:])
                yield f"  {count:,} x {outcome}"
                for example in comparison.examples[change]:
                    detail = f" ({example['detail']})" if example["detail"] else ""
                    yield f"      event {example['event']} on {example['subject']} at {example['time']}{detail}"
    if old.steps != new.steps:
        yield from _table("Steps", old.steps, new.steps)
    if old.step_reasons != new.step_reasons:
        yield from _table("Step reasons", old.step_reasons, new.step_reasons)
    if old.delayed != new.delayed:
        yield from _table("Held for a while, then went on", old.delayed, new.delayed)
    if old.notifications != new.notifications:
        yield from _table("Notifications", old.notifications, new.notifications)
    yield from ("", CAVEAT)


def _table(title: str, old: Counter[str], new: Counter[str]) -> Iterator[str]:
    names = sorted(old | new)
    width = max(len(title) - 2, 32, *map(len, names))
    yield ""
    yield f"{title:<{width + 2}} {'old':>10} {'new':>10} {'change':>10}"
    for name in names:
        change = f"{new[name] - old[name]:+,}" if new[name] != old[name] else ""
        yield f"  {name:<{width}} {old[name]:>10,} {new[name]:>10,} {change:>10}".rstrip()
