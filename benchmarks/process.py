"""A contender's process, watched from outside."""

import os
import re
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.checks import BenchError

ROOT = Path(__file__).parent.parent
_POLL_SECONDS = 0.02
_PATIENCE_SECONDS = 300
_QUIET_SECONDS = 0.1
_QUIET_SHARE = 0.25


class Process:
    """Standard error goes to `log`, and so does standard output unless `output` is given."""

    def __init__(
        self,
        name: str,
        command: Sequence[object],
        log: Path,
        output: Path | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self.name, self._log = name, log
        self.peak_bytes = 0
        # The worker is measured as shipped, whatever the shell has set.
        environment = {key: value for key, value in os.environ.items() if not key.startswith("FLOWBRAKE_")}
        with log.open("ab") as errors, (output or log).open("ab") as printed:
            self._child = subprocess.Popen(
                list(map(str, command)),
                cwd=ROOT,
                env={**environment, **(variables or {})},
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=errors,
            )
        self._view = psutil.Process(self._child.pid)

    def cpu_seconds(self) -> float:
        """User and system time of all its threads."""
        times = self._view.cpu_times()
        return times.user + times.system

    def thread_seconds(self, name: str) -> float:
        """The CPU time of the threads with this in their names."""
        seconds = 0.0
        for thread in self._view.threads():
            with suppress(psutil.NoSuchProcess):
                if name in psutil.Process(thread.id).name():
                    seconds += thread.user_time + thread.system_time
        return seconds

    def mapped_files(self) -> set[Path]:
        """These include the compiled modules that it has imported."""
        return {Path(each.path) for each in self._view.memory_maps()}

    def highest_bytes(self) -> int:
        """Since its start. Linux knows even a peak that fell between two samples."""
        with suppress(FileNotFoundError):
            if found := re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{self._child.pid}/status").read_text()):
                return 1024 * int(found[1])
        return self.peak_bytes

    def watch(self) -> None:
        """Take a sample of its resident memory, and fail if it has ended."""
        if self._child.poll() is not None:
            raise self._failed(f"ended with status {self._child.returncode}")
        self._sample_memory()

    def wait_for(self, what: str, is_done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not is_done():
            self.watch()
            if time.monotonic() > deadline:
                raise self._failed(f"didn't {what} in {_PATIENCE_SECONDS} s")
            time.sleep(_POLL_SECONDS)
        self.watch()

    def wait_until_quiet(self) -> None:
        """Let compaction and the like finish, so that their CPU time counts and doesn't slow the next contender."""

        def is_quiet() -> bool:
            before = self.cpu_seconds()
            time.sleep(_QUIET_SECONDS)
            return self.cpu_seconds() - before < _QUIET_SHARE * _QUIET_SECONDS

        self.wait_for("come to rest", is_quiet)

    def wait_for_success(self) -> None:
        while self._child.poll() is None:
            self._sample_memory()
            time.sleep(_POLL_SECONDS)
        if self._child.returncode:
            raise self._failed(f"ended with status {self._child.returncode}")

    def suspend(self) -> None:
        self._view.suspend()

    def resume(self) -> None:
        self._view.resume()

    def stop(self) -> None:
        """Ask it to end, so that it leaves its group and closes its store."""
        self._child.terminate()
        try:
            self._child.wait(60)
        except subprocess.TimeoutExpired:
            raise self._failed("didn't stop when asked") from None

    def kill(self) -> None:
        self._child.kill()
        self._child.wait()

    def _sample_memory(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self.peak_bytes = max(self.peak_bytes, self._view.memory_info().rss)

    def _failed(self, how: str) -> BenchError:
        last_lines = "\n".join(self._log.read_text(errors="replace").splitlines()[-20:])
        return BenchError(f"{self.name} {how}. The end of its log:\n{last_lines}")


def run_to_end(*command: object, variables: Mapping[str, str] | None = None) -> str:
    """Returns what it printed."""
    environment = {**os.environ, **(variables or {})}
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
    if done.returncode:
        raise BenchError(f"{command[0]} failed: {done.stderr[-2000:]}")
    return done.stdout.strip()
