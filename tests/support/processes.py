"""Starts `flowbrake` as a process of its own. Importing is most of what a short one costs, so under pytest it is forked
from one that has imported it.

A process with an environment, a limit or an input of its own is started anew, as is any outside pytest.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import wait
from pathlib import Path
from tempfile import TemporaryFile

FLOWBRAKE = [sys.executable, "-m", "flowbrake"]
FORKED_COMMANDS = {"serve", "worker", "run", "simulate", "publish", "topics", "explain"}
ROOT = Path(__file__).parents[2]

_servers = None


def start(command, stdout, stderr, **options):
    """As `subprocess.Popen`, with files for its output."""
    if _can_fork(command, options):
        return Forked(command, stdout, stderr, **options)
    return subprocess.Popen(command, stdout=stdout, stderr=stderr, **options)


def run(command, timeout=None, **options):
    """As `subprocess.run`, with its output captured as text."""
    if not _can_fork(command, options):
        return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=timeout, **options)
    with TemporaryFile("w+", encoding="utf-8") as stdout, TemporaryFile("w+", encoding="utf-8") as stderr:
        process = Forked(command, stdout, stderr, **options)
        try:
            process.wait(timeout)
        finally:
            process.kill()
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(command, process.returncode, stdout.read(), stderr.read())


@contextmanager
def forking():
    global _servers
    with ForkServers() as _servers:
        yield
    _servers = None


def _can_fork(command, options):
    is_ours = any(command[: len(FLOWBRAKE) + 1] == [*FLOWBRAKE, name] for name in FORKED_COMMANDS)
    return is_ours and options.keys() <= {"cwd"} and _servers and _servers.environment == _environment()


def _environment():
    return {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}


class ForkServers(ExitStack):
    """One for each command, so that none gets by on what another has imported."""

    def __init__(self):
        super().__init__()
        self.environment = _environment()
        self._sockets, self._lock = {}, threading.Lock()

    def request(self, name, files):
        with self._lock:
            if name not in self._sockets:
                ours, theirs = socket.socketpair()
                with theirs:
                    program = [sys.executable, "-m", "tests.support.forkserver", name]
                    self.enter_context(subprocess.Popen(program, stdin=theirs, cwd=ROOT, env=self.environment))
                self._sockets[name] = self.enter_context(ours)
            socket.send_fds(self._sockets[name], [b"."], [file.fileno() for file in files])


class Forked:
    """What the tests use of `subprocess.Popen`."""

    def __init__(self, command, stdout, stderr, cwd="."):
        self.args, self.returncode, self._lock = command, None, threading.Lock()
        arguments = [str(each) for each in command[len(FLOWBRAKE) :]]
        ours, theirs = socket.socketpair()
        with ours, theirs:
            _servers.request(arguments[0], [theirs, stdout, stderr])
            ours.sendall(json.dumps([arguments, str(Path(cwd).absolute())]).encode() + b"\n")
            self._channel = ours.makefile("rb", buffering=0)
        self.pid = int(self._channel.readline())

    def poll(self):
        with self._lock:
            if self.returncode is None and wait([self._channel], 0):
                self.returncode = int(self._channel.readline())
        return self.returncode

    def wait(self, timeout=None):
        wait([self._channel], timeout)  # once the process has ended, this never blocks
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)
