"""A TCP proxy on loopback that can delay, hold and cut connections. `network.py` runs it and gives the orders.

It is a process of its own, so that the checker's work delays no packet. Each line of its input is an order in JSON,
and gets one line in reply. It ends with its input.
"""

import asyncio
import json
import socket
import struct
import sys
from collections import defaultdict, deque
from contextlib import suppress

REQUESTS, REPLIES = "requests", "replies"
_RESET = struct.pack("ii", 1, 0)
_API_KEY = slice(4, 6)


class Link:
    """All the connections of one party. Its public methods are the orders."""

    def __init__(self):
        self.ends, self._servers = set(), []
        self.heal()

    async def route(self, port):
        """Gives a new port that leads to that one."""
        loop = asyncio.get_running_loop()
        self._servers.append(await loop.create_server(lambda: End(self, REQUESTS, port), "127.0.0.1", 0))
        return self._servers[-1].sockets[0].getsockname()[1]

    def slow(self, seconds):
        self.delay = seconds

    def hold(self, *directions):
        """Nothing passes, not even the closing of a connection."""
        self.held = directions

    def trap(self, api_key):
        """Hold the one connection that next carries such a Kafka request. The others, and new ones, work."""
        self.bait = struct.pack(">h", api_key)

    def cut(self):
        """Reset every connection, with whatever it holds, and each new one until the link heals."""
        self.refusing = True
        for end in list(self.ends):
            end.reset()

    def hit(self):
        """Whether bytes have been delayed or held since the link last healed."""
        return self.was_hit

    def abandoned(self):
        """Whether the party has closed the connection that is trapped."""
        return bool(self.trapped and self.trapped.transport.is_closing())

    def heal(self):
        """What was held arrives now, as after a retransmission."""
        self.delay, self.held, self.refusing, self.bait, self.trapped, self.was_hit = 0, (), False, None, None, False
        for end in list(self.ends):
            end.pass_on()


class End(asyncio.Protocol):
    """One socket. What it receives goes out through its peer's, in order; None stands for the close."""

    def __init__(self, link, direction, port=None, peer=None):
        self._link, self._direction, self._port, self._peer = link, direction, port, peer
        self._loop, self._queue, self.transport = asyncio.get_running_loop(), deque(), None

    def connection_made(self, transport):
        self.transport = transport
        self._link.ends.add(self)
        if self._link.refusing:
            self.reset()
        elif self._direction == REQUESTS:
            self._connecting = self._loop.create_task(self._connect())

    async def _connect(self):
        try:
            _, self._peer = await self._loop.create_connection(
                lambda: End(self._link, REPLIES, peer=self), "127.0.0.1", self._port
            )
        except OSError:
            self.reset()
        else:
            self.pass_on() if self in self._link.ends else self._peer.reset()

    def data_received(self, data):
        link = self._link
        if self._direction == REQUESTS and data[_API_KEY] == link.bait:
            link.bait, link.trapped = None, self
        link.was_hit |= bool(self._peer and (link.delay or self._is_held))
        self._take(data)

    def connection_lost(self, _):
        self._take(None)

    def reset(self):
        self._queue.clear()
        self._link.ends.discard(self)
        if not self.transport.is_closing():
            with suppress(OSError):
                self.transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET)
            self.transport.abort()

    @property
    def _is_held(self):
        return self._direction in self._link.held or self is self._link.trapped

    def _take(self, data):
        self._queue.append((self._loop.time() + self._link.delay, data))
        if len(self._queue) == 1:
            self.pass_on()

    def pass_on(self):
        while self._queue and self._peer and not self._is_held:
            due, data = self._queue[0]
            if due > self._loop.time():
                self._loop.call_at(due, self.pass_on)
                return
            self._queue.popleft()
            if data is None:
                self._peer.transport.close()
                self._link.ends.discard(self)
            elif not self._peer.transport.is_closing():
                self._peer.transport.write(data)


async def obey():
    links = defaultdict(Link)
    while line := await asyncio.to_thread(sys.stdin.readline):
        party, order, *arguments = json.loads(line)
        reply = getattr(links[party], order)(*arguments)
        print(json.dumps(await reply if asyncio.iscoroutine(reply) else reply), flush=True)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        asyncio.run(obey())
