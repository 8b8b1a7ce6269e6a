"""What a peer is told by benchmarks/peers/launch.py."""

import json
import sys
from pathlib import Path
from typing import Any

HEADERS = [("content-type", b"application/cloudevents+json")]


def read_job() -> dict[str, Any]:
    return json.loads(Path(sys.argv[1]).read_text())
