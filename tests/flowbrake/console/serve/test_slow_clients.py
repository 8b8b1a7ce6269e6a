"""Clients that say nothing, stop halfway, read nothing or hang up."""

import resource
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.support.console import Serve, event, publish
from tests.support.workers import eventually

OPEN_FILES = 256
EIGHT_MIB = 8 << 20


@pytest.fixture(scope="module")
def hasty(tmp_path_factory):
    with Serve(tmp_path_factory.mktemp("hasty"), "--client-timeout", "1s") as server:
        yield server
    assert "Traceback" not in server.output


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))

    with Serve(tmp_path_factory.mktemp("cramped"), "--client-timeout", "1h", preexec_fn=limit) as server:
        yield server
    assert "Traceback" not in server.output


@pytest.fixture
def connect():
    with ExitStack() as stack:

        def opened(serve, text=""):
            connection = stack.enter_context(socket.socket())
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            connection.settimeout(30)
            connection.connect(("127.0.0.1", serve.port))
            connection.sendall(text.encode())
            return connection

        yield opened


def head(line, client, length=0):
    token = client.headers["authorization"]
    return f"{line} HTTP/1.1\r\nHost: x\r\nAuthorization: {token}\r\nContent-Length: {length}\r\n\r\n"


def answered(connections):
    return select.select(connections, [], [], 0)[0]


def still_served(serve, connections):
    ports = {each.getsockname()[1] for each in connections}
    return [
        each for each in psutil.Process(serve.process.pid).net_connections() if each.raddr and each.raddr.port in ports
    ]


def large_events(count):
    return [event(n, data={"text": "x" * 400_000}) for n in range(count)]


def with_a_large_page(serve, workspace):
    owner = serve.client("owner", workspace)
    publish(owner, steps=[{"do": "notify", "text": "{{ text }}"}])
    owner.post("/v1/events", json=large_events(20)).raise_for_status()
    eventually(lambda: len(owner.get("/v1/steps").content) > 7 << 20, "a full page")  # large events wait their turn
    return owner


def test_a_client_that_stalls_at_any_point_is_dropped_but_a_long_poll_is_not(hasty, connect, workspace):
    owner = with_a_large_page(hasty, workspace)
    upload = head("POST /v1/events", owner, 100_000)
    stalls = ["", "GET /healthz HT", upload + "[", head("GET /v1/steps", owner)]
    stalled = [connect(hasty, text) for text in stalls]
    trickles = [connect(hasty, text) for text in (upload, "GET /healthz HTTP/1.1\r\nX: ")]
    poll = connect(hasty, head("GET /v1/notifications?wait=2", owner))

    def all_dropped():
        for each in trickles:
            with suppress(ConnectionError):
                each.send(b" ")
        return answered([poll]) and not still_served(hasty, stalled + trickles)

    eventually(all_dropped, timeout=20)
    assert poll.recv(12) == b"HTTP/1.1 200"


def test_a_client_that_reads_slowly_but_steadily_gets_its_whole_reply(hasty, workspace):
    owner, received = with_a_large_page(hasty, workspace), 0
    with owner.stream("GET", "/v1/steps") as reply:
        for piece in reply.iter_raw():
            received += len(piece)
            if received < 1_500_000:  # at a pace that would not empty the kernel's buffer within the timeout
                time.sleep(len(piece) / 700_000)
    assert received > 7 << 20


def test_silent_connections_make_way(cramped, connect):
    for _ in range(2 * OPEN_FILES):
        connect(cramped)
    assert cramped.client().get("/healthz", timeout=20).status_code == 200


def test_long_polls_leave_room_for_others_and_end_when_their_clients_hang_up(cramped, connect, workspace):
    host = cramped.client("host", workspace)
    polls = [connect(cramped, head("GET /v1/steps?wait=300", host)) for _ in range(60)]
    eventually(lambda: answered(polls), timeout=20)
    assert host.get("/v1/steps?wait=0.01").status_code == 503
    assert cramped.client("host", "neighbour").get("/v1/steps?wait=0.01").status_code == 200
    for poll in polls:
        poll.close()
    eventually(lambda: host.get("/v1/steps?wait=0.01").status_code == 200, timeout=20)


def test_unread_pages_hold_up_only_their_own_workspace_s_large_bodies(cramped, connect, workspace):
    owner, neighbour = with_a_large_page(cramped, workspace), cramped.client("host", "neighbour")
    unread = [connect(cramped, head("GET /v1/steps", owner)) for _ in range(12)]
    eventually(lambda: len(answered(unread)) >= 8)
    with ThreadPoolExecutor() as pool:
        page = pool.submit(owner.get, "/v1/steps")
        upload = pool.submit(owner.post, "/v1/events", json=large_events(20))
        try:
            assert neighbour.post("/v1/events", json=large_events(20)).status_code == 202
            assert owner.post("/v1/events", json=event("small")).status_code == 202
            assert len(answered(unread)) < len(unread)
            assert not (page.done() or upload.done())
        finally:
            for each in unread:
                each.close()
        assert len(page.result().json()["items"]) >= 20
        assert upload.result().status_code == 202


def test_an_upload_that_finds_no_room_in_time_is_told_to_try_again(hasty, connect, workspace):
    host = hasty.client("host", workspace)
    uploads = [connect(hasty, head("POST /v1/events", host, EIGHT_MIB)) for _ in range(12)]

    def one_is_answered():
        for each in select.select([], uploads, [], 0)[1]:
            each.send(b" " * 50_000)
        return answered(uploads)

    assert eventually(one_is_answered, timeout=10)[0].recv(12) == b"HTTP/1.1 503"
