"""`flowbrake`, for a worker that will be suspended: it would exit over a request that timed out meanwhile."""

import runpy

from flowbrake.streams.kafka import tuning

if __name__ == "__main__":
    tuning.REQUEST_TIMEOUT_MS = 120_000  # it has no flag
    runpy.run_module("flowbrake", run_name="__main__")
