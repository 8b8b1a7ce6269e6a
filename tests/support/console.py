"""A real `flowbrake serve` in a subprocess, on a free loopback port."""

import re
from contextlib import closing
from pathlib import Path

import httpx

from flowbrake.console.access import Grant, Role
from flowbrake.console.database import Database
from flowbrake.console.tokens import Tokens
from tests.support import processes
from tests.support.broker import free_ports
from tests.support.workers import eventually

MAIL = {"id": "mail", "triggers": [{"event": "record.created"}], "steps": [{"do": "send_email"}]}


def event(number, **attributes):
    """An event that starts `MAIL`, on a record of its own."""
    return {"id": f"e{number}", "type": "record.created", "source": "user", "subject": f"deal:{number}", **attributes}


def command(client, kind, id=None, **data):
    return client.post("/v1/commands", json={"id": id, "type": kind, "data": data})


def accepted(reply):
    assert (reply.status_code, reply.json().get("type")) == (200, "command.accepted"), reply.text
    return reply.json()


def publish(client, definition=MAIL, **changes):
    return accepted(command(client, "workflow.publish", definition={**definition, **changes}))


def read_all(client, path, **params):
    """Every item of a cursor route, from the oldest or from `after`."""
    items = []
    while (page := client.get(path, params=params).raise_for_status().json())["items"]:
        items += page["items"]
        params["after"] = page["next"]
    return items


class Serve:
    """`arguments` are a workspace file and flags. It may be stopped or killed, and started again on the same port."""

    def __init__(self, folder, *arguments, **popen):
        self._popen = popen
        self.data = Path(folder) / "console"
        self.arguments = [str(each) for each in arguments if each is not None]
        (self.port,) = free_ports(1)
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self._output = Path(folder) / "serve.log"
        self._clients = []

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        for client in self._clients:
            client.close()
        self.stop()

    @property
    def output(self):
        """What the latest start has printed."""
        return self._output.read_text()

    @property
    def sign_in_link(self):
        found = re.search(r"\S+/sign-in\?\S+", self.output)
        return found and found[0]

    def start(self):
        program = [*processes.FLOWBRAKE, "serve", "--data", self.data, "--port", str(self.port)]
        self._output.parent.mkdir(parents=True, exist_ok=True)
        with self._output.open("w") as output:
            self.process = processes.start([*program, *self.arguments], output, output, **self._popen)
        try:
            eventually(self._serving, "serve to start")
        except BaseException:
            self.kill()
            raise
        return self

    def _serving(self):
        assert self.process.poll() is None, self.output
        return "Flowbrake is serving" in self.output

    def stop(self):
        """A clean stop; returns the exit status."""
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def token(self, role, workspace="acme", grants=(), name=None):
        """An operator's is for all workspaces, and so is one whose `workspace` is None."""
        with closing(Database(self.data)) as database:
            if workspace is None or role == "operator":
                return Tokens(database).create_for_all(Role(role), map(Grant, grants), name)[1]
            return Tokens(database).create(workspace, Role(role), map(Grant, grants), name)[1]

    def client(self, role=None, workspace="acme", grants=(), name=None):
        """An httpx client with a new token of that role, or with none."""
        headers = {"Authorization": f"Bearer {self.token(role, workspace, grants, name)}"} if role else {}
        # There is no TLS to verify, and loading the authorities takes longer than most tests.
        self._clients.append(
            httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False, verify=False)
        )
        return self._clients[-1]
