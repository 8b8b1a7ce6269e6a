"""Gives each party a way of its own to the brokers, through the proxy.

A Kafka client goes wherever the brokers' metadata sends it. So each party has a listener of its own on every broker,
and that listener advertises the proxy's port.
"""

import json
import subprocess
import sys
import threading
from contextlib import contextmanager

from tests.chaos import proxy

ADD_PARTITIONS, END_TRANSACTION, PRODUCE = 24, 26, 0
"""Kafka's keys for these requests."""


class Link:
    """One party's connections. `order` takes the names of `proxy.Link`'s methods."""

    def __init__(self, network, party):
        self._network, self.party, self._lock = network, party, threading.Lock()
        self.bootstrap = None

    def order(self, *order):
        return self._network.ask(self.party, *order)

    def route(self, address):
        return f"127.0.0.1:{self.order('route', int(address.rpartition(':')[2]))}"

    @contextmanager
    def impaired(self, *order):
        """One fault at a time, and the link heals after it."""
        with self._lock:
            self.order(*order)
            try:
                yield
            finally:
                self.order("heal")


class Network:
    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen([sys.executable, "-I", proxy.__file__], text=True, **pipes)
        self._lock, self.links = threading.Lock(), {}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()

    def link(self, party):
        return self.links.setdefault(party, Link(self, party))

    def lead_to(self, cluster, parties):
        """Call it before the cluster starts."""
        for party in parties:
            link = self.link(party)
            link.bootstrap = cluster.add_listener(party.upper(), link.route)

    def ask(self, *order):
        with self._lock:
            print(json.dumps(order), file=self._process.stdin, flush=True)
            return json.loads(self._process.stdout.readline())
