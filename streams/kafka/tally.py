"""Counts a batch's outputs for the metrics, in one pass that is compiled."""

from typing import Final

import orjson

from flowbrake.processors.model import port
from flowbrake.processors.model.port import Output

FAILURE: Final = "result.failed"
# The attempt of a `try` ends in its `first_attempt`, which is text. Any other step ends in the object `params`.
END_OF_ATTEMPT: Final = b'"}}'
STEP_TOPICS: Final = (port.STEPS, port.BULK_STEPS)


class OutputTally:
    def __init__(self, outputs: list[Output]) -> None:
        self.labels: dict[str, list[str]] = {}  # by topic
        self.workspaces: list[bytes] = []  # of each log entry
        self.failures: list[str] = []  # their reasons
        self.retries = 0
        for topic, key, value, label in outputs:
            self.labels.setdefault(topic, []).append(label)
            # A label doesn't tell these apart, and few outputs need to be parsed to do so.
            if topic == port.LOG:
                self.workspaces.append(key)
                if label == FAILURE:
                    self.failures.append(orjson.loads(value)["data"]["reason"])
            elif value.endswith(END_OF_ATTEMPT) and topic in STEP_TOPICS:
                self.retries += orjson.loads(value)["data"].get("attempt", 1) > 1
