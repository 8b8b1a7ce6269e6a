"""`python -m tests.support.forkserver COMMAND` imports what `flowbrake COMMAND` needs, and forks each run of it.

Its standard input is a socket. A request is one byte with three descriptors: a channel, and the two outputs. The
channel brings the arguments and the folder, and takes back the process id and later the exit status, a line each.
"""

import gc
import json
import os
import runpy
import signal
import socket
import sys
from importlib import import_module


def prepare(command):
    import_module(f"flowbrake.cli.{command}")
    if command == "worker":
        import_module("flowbrake.streams.kafka.worker")
    if command == "serve":
        import_module("flowbrake.console.pages").compile_templates()
    gc.freeze()  # or a collection would copy every page


def await_request():
    """Returns in a new process for each request, and exits once the tests have."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=0) as requests:
        while descriptors := socket.recv_fds(requests, 1, 3)[1]:
            if not os.fork():
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                return descriptors
            for descriptor in descriptors:
                os.close(descriptor)
    sys.exit()


def fork_and_report(descriptor):
    """Returns the request in the child. The parent stays to tell how the child ends."""
    with socket.socket(fileno=descriptor) as channel, channel.makefile() as lines:
        request = json.loads(lines.readline())
        if pid := os.fork():
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            channel.sendall(b"%d\n" % pid)
            channel.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
            os._exit(0)
    return request


if __name__ == "__main__":
    prepare(sys.argv[1])
    channel, stdout, stderr = await_request()
    sys.argv[1:], folder = fork_and_report(channel)
    os.set_inheritable(os.open(os.devnull, os.O_RDONLY), True)  # it takes the place of the socket, as 0
    for number, descriptor in ((1, stdout), (2, stderr)):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.chdir(folder)
    runpy.run_module("flowbrake", run_name="__main__")
