import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from cloudevents.core.bindings.http import to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent

from tests.support.console import event, publish, read_all


def test_a_host_posts_events_and_reads_their_steps(serve, workspace, owner):
    publish(owner)
    host = serve.client("host", workspace)
    one = host.post("/v1/events", json=event(1, workspace=workspace))
    several = host.post("/v1/events", json=[event(2), event(3, priority="low"), event(1)])
    assert (one.status_code, one.json()) == (202, {"accepted": 1})
    assert (several.status_code, several.json()) == (202, {"accepted": 3})
    steps = [(step["workspace"], step["subject"], step["priority"]) for step in read_all(host, "/v1/steps")]
    assert sorted(steps) == [(workspace, f"deal:{n}", lane) for n, lane in enumerate(["regular", "regular", "low"], 1)]


def test_a_cursor_gives_each_step_once_and_stays_put_at_the_end(owner):
    publish(owner)
    owner.post("/v1/events", json=[event(n) for n in range(7)])
    assert [step["subject"] for step in read_all(owner, "/v1/steps", limit=3)] == [f"deal:{n}" for n in range(7)]
    end = owner.get("/v1/steps").json()["next"]
    assert owner.get("/v1/steps", params={"after": end, "wait": 0.1}).json() == {"items": [], "next": end}


@pytest.mark.parametrize("path", ["/v1/steps", "/v1/log"])
def test_a_long_poll_waits_for_the_next_item(owner, path):
    publish(owner)
    end = owner.get(path).json()["next"]
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(owner.get, path, params={"after": end, "wait": 120})
        time.sleep(0.3)
        assert not poll.done()
        owner.post("/v1/events", json=event(1))
        assert [item["subject"] for item in poll.result().json()["items"]] == ["deal:1"]


def test_a_posted_event_never_acts_as_a_command(serve, workspace, owner):
    publish(owner)
    host = serve.client("host", workspace)
    order = {"id": "c1", "type": "workflow.delete", "source": "user:root", "data": {"workflow": "mail"}}
    assert host.post("/v1/events", json=order).status_code == 422
    assert host.post("/v1/events", json={**order, "subject": "deal:1"}).status_code == 202
    assert owner.get("/v1/workflows/mail").status_code == 200
    assert len(read_all(owner, "/v1/log", type="command.accepted")) == 1


def nested(levels):
    return {"a": nested(levels - 1)} if levels else 1


@pytest.mark.parametrize(
    ("changes", "status", "field"),
    [
        ({"id": None}, 422, "id"),
        ({"id": "x" * 257}, 422, "id"),
        ({"type": 7}, 422, "type"),
        ({"source": None}, 422, "source"),
        ({"subject": None}, 422, "subject"),
        ({"time": "yesterday"}, 422, "time"),
        ({"priority": "high"}, 422, "priority"),
        ({"workspace": ["acme"]}, 422, "workspace"),
        ({"workspace": "another"}, 403, "workspace"),
        ({"data": "text"}, 422, "data"),
        ({"data": nested(70)}, 422, "data"),
        ({"data": nested(300)}, 422, "data"),
        ({"data": {"text": "x" * 600_000}}, 413, "data"),
    ],
)
def test_a_bad_event_is_named_and_its_list_is_not_taken(owner, changes, status, field):
    publish(owner)
    alone = owner.post("/v1/events", json=event(1, **changes))
    listed = owner.post("/v1/events", json=[event(0), event(1, **changes)])
    assert (alone.status_code, alone.json()["field"]) == (status, field)
    assert (listed.status_code, listed.json()["field"]) == (status, f"[1].{field}")
    assert read_all(owner, "/v1/steps") == []


@pytest.mark.parametrize("path", ["/v1/events", "/v1/commands", "/v1/tokens"])
@pytest.mark.parametrize(
    "body", [b"", b"{", b"\xff", b"7", b"[7]", b'{"role": "\\ud800"}', b"[" * 100_000], ids=range(7)
)
def test_a_body_that_is_no_object_gets_a_4xx(owner, path, body):
    reply = owner.post(path, content=body, headers={"content-type": "application/json"})
    assert reply.status_code in (400, 422)
    assert reply.json()["detail"]


def test_a_file_saved_with_a_byte_order_mark_can_be_posted(owner):
    assert owner.post("/v1/events", content=json.dumps(event(1), indent=2).encode("utf-8-sig")).status_code == 202


def test_a_list_has_a_limit(owner):
    assert owner.post("/v1/events", json=[event(n) for n in range(10_001)]).status_code == 413


@pytest.mark.parametrize("path", ["/v1/events", "/v1/commands", "/v1/tokens", "/sign-in"])
@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_body_is_refused_though_its_end_never_comes(serve, owner, path, chunked):
    kind = "x-www-form-urlencoded" if path == "/sign-in" else "json"
    head = [f"POST {path} HTTP/1.1", "Host: test", f"Authorization: {owner.headers['authorization']}"]
    head += [f"Content-Type: application/{kind}", "Origin: http://test"]
    head += ["Transfer-Encoding: chunked" if chunked else "Content-Length: 1000000000"]
    with socket.create_connection(("127.0.0.1", serve.port), timeout=20) as connection:
        connection.sendall("\r\n".join([*head, "", ""]).encode())
        if chunked:
            connection.sendall((b"80000\r\na=" + b"x" * (0x80000 - 3) + b"&\r\n") * 17)
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize("encode", [to_binary_event, to_structured_event])
def test_the_cloudevents_sdk_posts_in_either_mode(owner, encode):
    publish(owner, steps=[{"do": "notify", "text": "{{ subject }}"}])
    attributes = event(1, subject='Zoë "100%41"', priority="low", datacontenttype="application/json")
    message = encode(CloudEvent(attributes, event("that looks like an envelope")))
    assert owner.post("/v1/events", headers=message.headers, content=message.body).status_code == 202
    (step,) = read_all(owner, "/v1/steps")
    assert (step["subject"], step["priority"], step["data"]["event"]) == ('Zoë "100%41"', "low", "e1")
    assert step["data"]["params"]["text"] == "deal:that looks like an envelope"


BINARY = {f"ce-{name}": value for name, value in event(1, specversion="1.0").items()}


def test_in_binary_mode_a_header_may_be_quoted_and_the_body_empty(owner):
    publish(owner)
    assert owner.post("/v1/events", headers=BINARY | {"ce-subject": r'"a \"b\""'}).status_code == 202
    assert [step["subject"] for step in read_all(owner, "/v1/steps")] == ['a "b"']


@pytest.mark.parametrize(
    ("headers", "body", "status", "field"),
    [
        ({}, json.dumps([event(2)]), 422, "data"),
        ({}, "plain text", 400, "body"),
        ({"ce-source": ""}, json.dumps(event(2)), 422, "source"),
        ({"ce-subject": "%ff"}, "{}", 422, None),
        ({"ce-workspace": "another"}, "{}", 403, "workspace"),
        ({"content-type": "Application/CloudEvents+json"}, "{}", 422, "id"),
    ],
)
def test_a_bad_event_in_binary_mode_is_refused(owner, headers, body, status, field):
    reply = owner.post("/v1/events", headers=BINARY | headers, content=body)
    assert (reply.status_code, reply.json().get("field")) == (status, field)
