"""The scores as Markdown, with the presets side by side."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence

from benchmarks.judge.play import Score
from benchmarks.report import Row, table
from flowbrake.processors.model.clock import format_span

PRESETS = ("classic", "adaptive")
Results = list[tuple[str, Sequence[Score]]]
"""Each world's name, and its score under each preset."""


def of_honest(title: str, results: Results) -> str:
    def row(name: str, worlds: list[Sequence[Score]]) -> Row:
        cells = [name, f"{sum(scores[-1].starts for scores in worlds):,}"]
        for scores in zip(*worlds, strict=True):
            prompt = sum(each.prompt for each in scores) / max(1, sum(each.starts for each in scores))
            cells += [f"{sum(each.lost for each in scores):,}", f"{prompt:.1%}"]
            cells.append(str(sum(each.alarms.total() for each in scores)))
        longest = max(scores[-1].longest_delay for scores in worlds)
        return [*cells, format_span(longest) if longest else "", _reasons([scores[-1] for scores in worlds])]

    header = [title, "starts", *_for_each_preset("lost", "prompt", "alarms"), "longest delay", "held or skipped as"]
    rows = [row(name, [scores]) for name, scores in results]
    return table(header, [*rows, row("**all**", [scores for _, scores in results])])


def of_runaways(title: str, results: Results, *, each_world: bool) -> str:
    def row(name: str, worlds: list[Sequence[Score]]) -> Row:
        cells = [name, str(len(worlds))]
        for scores in zip(*worlds, strict=True):
            ended = [each for each in scores if each.ended]
            laps = [each.laps for each in ended]
            cells += [str(len(ended)), f"{statistics.median_low(laps)} / {max(laps)}" if laps else ""]
            cells.append(str(sum(bool(each.alarms) for each in ended)))
        return [*cells, ", ".join(sorted({kind for scores in worlds for kind in scores[-1].alarms} - {"expiring"}))]

    shapes = defaultdict(list)
    for name, scores in results:
        shapes[name if each_world else name.partition(": ")[0]].append(scores)
    header = [title, "worlds", *_for_each_preset("ended", "laps, median / most", "ended and told"), "told of as"]
    rows = [row(name, worlds) for name, worlds in shapes.items()]
    return table(header, [*rows, row("**all**", [scores for _, scores in results])])


def of_escapes(results: Results) -> str:
    """What the last preset didn't end, or ended with nobody told."""
    shapes = defaultdict(list)
    for name, scores in results:
        if not (scores[-1].ended and scores[-1].alarms):
            shape, _, timing = name.partition(": ")
            shapes[shape].append(timing + " (ended untold)" * scores[-1].ended)
    return table((f"gets through {PRESETS[-1]}", "at"), [(name, "; ".join(at)) for name, at in shapes.items()])


def _for_each_preset(*columns: str) -> list[str]:
    return [f"{preset}: {column}" for preset in PRESETS for column in columns]


def _reasons(scores: list[Score]) -> str:
    reasons = sum((each.reasons for each in scores), Counter[str]())
    return ", ".join(f"{reason} {times:,}" for reason, times in reasons.most_common())
