"""The watchdog ends a process that is stuck, even where no Python thread can run."""

import subprocess
import sys

from tests.support.workers import PATIENCE

PROGRAM = """
import ctypes, time
from flowbrake.streams.kafka.watchdog import Watchdog

def stuck():
    ctypes.PyDLL(None).sleep(20)  # keeps the interpreter's lock, as compiled code does

Watchdog(1).start()
time.sleep(2)
print("idle is not stuck", flush=True)
stuck()
"""


def test_code_that_holds_the_interpreter_is_ended_and_named():
    result = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, timeout=PATIENCE)

    assert (result.returncode, result.stdout) == (1, "idle is not stuck\n")
    assert result.stderr.startswith("Timeout") and "in stuck" in result.stderr


def test_a_stall_timeout_of_for_ever_is_no_error():
    program = PROGRAM.replace("Watchdog(1)", "Watchdog(float('inf'))").removesuffix("stuck()\n")
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=PATIENCE)

    assert (result.returncode, result.stderr) == (0, "")
