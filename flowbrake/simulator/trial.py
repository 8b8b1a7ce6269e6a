"""Runs a stranger's scenario in a process of its own, within a budget, so that it can't stall or swell the caller."""

import os
import subprocess
import sys
from typing import Final, Literal, NamedTuple

import orjson

from flowbrake.processors.definitions.problems import validate
from flowbrake.processors.model.limits import MIB
from flowbrake.processors.model.port import Json, Output
from flowbrake.simulator.scenario import Scenario, Script
from flowbrake.simulator.simulation import simulate

MAX_OUTPUTS: Final = 500
MAX_OUTPUT_BYTES: Final = 4 * MIB
MAX_MEMORY: Final = 1024 * MIB
CPU_SECONDS: Final = 5
WALL_SECONDS: Final = 30
NICENESS: Final = 5

_OF_INSTALLING: Final = ("workflow.published", "policy.changed")
_OUT_OF_WORK: Final = 3

Limit = Literal["work", "time", "memory"]
# The limit on CPU ends it by SIGKILL or SIGXCPU. A failed allocation may end it in any other way.
_ENDINGS: Final[dict[int, Limit | None]] = {0: None, _OUT_OF_WORK: "work", -9: "time", -24: "time"}


class Trial(NamedTuple):
    outputs: list[Json]
    """All that the engine said, up to where it was stopped."""
    stopped_by: Limit | None


def run_trial(workspace: Json, script: Json) -> Trial:
    """Blocks. `workspace` can be published, and `script` is valid as the rest of a scenario."""
    command = [sys.executable, "-P", "-m", __name__, str(CPU_SECONDS), str(MAX_MEMORY)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    given = orjson.dumps([workspace, script])
    try:
        ended = subprocess.run(command, input=given, stdout=subprocess.PIPE, env=environment, timeout=WALL_SECONDS)
    except subprocess.TimeoutExpired as late:
        return Trial(_whole_lines(late.stdout or b""), "time")
    return Trial(_whole_lines(ended.stdout), _ENDINGS.get(ended.returncode, "memory"))


def _whole_lines(printed: bytes) -> list[Json]:
    return [orjson.loads(line) for line in printed.split(b"\n")[:-1]]


class _Printer:
    def __init__(self) -> None:
        self._outputs = self._bytes = 0

    def __call__(self, output: Output) -> None:
        _, _, value, label = output
        if label in _OF_INSTALLING:
            return
        self._outputs += 1
        self._bytes += len(value)
        if self._outputs > MAX_OUTPUTS or self._bytes > MAX_OUTPUT_BYTES:
            sys.exit(_OUT_OF_WORK)
        sys.stdout.buffer.write(value + b"\n")
        sys.stdout.buffer.flush()


def _confine(cpu_seconds: int, memory: int) -> None:
    if sys.platform != "win32":
        import resource

        os.nice(NICENESS)
        resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
        if sys.platform == "linux":  # macOS refuses this limit
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))


if __name__ == "__main__":
    _confine(*map(int, sys.argv[1:]))
    _workspace, _script = orjson.loads(sys.stdin.buffer.read())
    simulate(Scenario(_workspace, validate(Script, _script)), on_output=_Printer())
