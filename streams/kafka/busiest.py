"""The workspaces that have lately written most to the log, as a metric with ten series at most."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Final

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

SHOWN: Final = 10
SPAN_SECONDS: Final = 30
SPANS: Final = 10
# Past twice this many workspaces in one span, the quieter half is forgotten. Their counts may then fall short.
KEPT: Final = 2_000


class Busiest(Collector):
    """Ranked at each scrape, on the server's thread. So a workspace that leaves the ten leaves no series behind."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._spans: dict[int, Counter[bytes]] = {}

    def count(self, keys: Iterable[bytes]) -> None:
        """The key of each entry, which is its workspace."""
        with self._lock:
            current = self._move_on()
            counts = self._spans.setdefault(current, Counter())
            counts.update(keys)
            if len(counts) > 2 * KEPT:
                self._spans[current] = Counter(dict(counts.most_common(KEPT)))

    def collect(self) -> Iterator[GaugeMetricFamily]:
        total: Counter[bytes] = Counter()
        with self._lock:
            self._move_on()
            for counts in self._spans.values():
                total.update(counts)
        del total[b""]  # the platform's entries
        about = "Entries in the log in the last 5 minutes, of the ten workspaces that have most."
        family = GaugeMetricFamily("flowbrake_busiest_workspace_entries", about, labels=["workspace"])
        for key, count in total.most_common(SHOWN):
            family.add_metric([key.decode()], count)
        yield family

    def _move_on(self) -> int:
        current = int(self._clock() // SPAN_SECONDS)
        self._spans = {span: counts for span, counts in self._spans.items() if span > current - SPANS}
        return current
