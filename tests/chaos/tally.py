"""What all the rounds of a run have come to, and its report."""

import time
from collections import Counter

from tests.chaos import kinds
from tests.chaos.checker import MEANT_AGAIN, RESENT, Findings
from tests.chaos.senders import API, CLIENT, LIBRDKAFKA


class Tally:
    def __init__(self):
        self.findings, self.faults, self.exits, self.problems = Findings(), Counter(), Counter(), []
        self._began = time.monotonic()

    @property
    def passed(self):
        return not self.failures

    @property
    def failures(self):
        return len(self.problems) + sum(self.findings.counts[kind] for kind in (*Findings.FAULTS, *Findings.SURPLUS))

    def faults_of(self, target):
        return sum(self.faults[fault] for fault in kinds.TITLES[target])

    def line(self):
        counts = self.findings.counts
        return (
            f"{time.monotonic() - self._began:5.0f} s: {self.faults.total()} faults "
            f"({self.faults_of(kinds.BROKERS)} of brokers, {self.faults_of(kinds.NETWORK)} of the network), "
            f"{self.findings.events:,} events, " + ", ".join(f"{counts[kind]} {kind}" for kind in Findings.FAULTS)
        )

    def report(self):
        """Markdown tables, after the evidence of anything that went wrong."""
        counts = self.findings.counts
        figures = {
            "faults": self.faults.total(),
            **{f"faults of {target}": self.faults_of(target) for target in kinds.TITLES},
            "events": self.findings.events,
            "events in the low lane": counts["low"],
            **{f"events under the {preset} preset": counts[preset] for preset in ("classic", "adaptive")},
            **{f"events sent by {way}": counts[way] for way in (LIBRDKAFKA, API, CLIENT)},
            "commands": counts["commands"],
            "outputs equal byte for byte": counts["identical"],
            "outputs equal but for their times": counts["shifted"],
            "steps written and then aborted": counts["aborted"],
            **{name: counts[name] for name in (MEANT_AGAIN, RESENT, *Findings.SURPLUS, *Findings.FAULTS)},
            "seconds": round(time.monotonic() - self._began),
        }
        tables = {
            f"fault of {target}": {title: self.faults[fault] for fault, title in titles.items() if self.faults[fault]}
            for target, titles in kinds.TITLES.items()
        }
        tables |= {"a worker exited, saying": dict(self.exits.most_common()), "in all": figures}
        lines = [*self.findings.examples, *self.problems]
        for heading, rows in tables.items():
            if rows:
                lines += [
                    "",
                    f"| {heading} | count |",
                    "|---|--:|",
                    *(f"| {name} | {n:,} |" for name, n in rows.items()),
                ]
        return "\n".join([*lines, ""])
