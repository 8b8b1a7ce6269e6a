"""The one place where the embedded runtime reads the real time."""

import time


def wall_clock() -> int:
    return time.time_ns() // 1_000_000
