import asyncio
import json

import pytest

from flowbrake.client import Event, HttpClient, Refused, Unavailable
from tests.support.broker import free_ports
from tests.support.console import Serve, accepted, command, read_all
from tests.support.hosts import running, until

WORKSPACE = {
    "workspace": "acme",
    "workflows": [
        {"id": "tell", "triggers": [{"event": "told"}], "steps": [{"do": "notify", "text": "{{ text }}"}]},
    ],
}


class Enough(Exception):
    pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serve")
    (folder / "workspace.json").write_text(json.dumps(WORKSPACE))
    with Serve(folder, folder / "workspace.json") as server:
        yield server


def told(text, **attributes):
    usual = {"workspace": "acme", "type": "told", "source": "user", "subject": text, "data": {"text": text}}
    return Event(**usual | attributes)


async def consume(client, until):
    """The texts of the steps delivered. The handler fails on `until`."""
    seen = []

    async def handle(step):
        seen.append(step.params["text"])
        if seen[-1] == until:
            raise Enough

    with pytest.raises(Enough):
        await asyncio.wait_for(client.consume(handle), 60)
    return seen


def test_a_bookmark_keeps_the_place_and_a_failed_step_comes_again(server, tmp_path):
    bookmark, token = tmp_path / "bookmark", server.token("host")

    async def main():
        async with HttpClient(server.url, token, bookmark=bookmark) as client:
            await client.publish(told("done"))
            reading = asyncio.create_task(consume(client, until="fails"))
            while not (bookmark.exists() or reading.done()):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            await client.publish(told("fails"))
            assert (await reading)[-2:] == ["done", "fails"]
        async with HttpClient(server.url, token, bookmark=bookmark) as client:
            await client.publish(told("later"))
            assert await consume(client, until="later") == ["fails", "later"]

    asyncio.run(main())


def test_what_was_kept_back_is_handed_over_by_a_host_without_the_option(server, tmp_path):
    bookmark, token, admin = tmp_path / "bookmark", server.token("host"), server.client("admin")

    async def main():
        async with HttpClient(server.url, token, bookmark=bookmark, start="latest", heed_pauses=True) as client:
            await client.publish(told("kept"))
            await until(lambda: "kept" in str(read_all(admin, "/v1/steps")))
            accepted(command(admin, "workspace.pause"))
        async with running(client, "consume", None):
            await until(lambda: "kept" in json.loads(bookmark.read_text()))
        accepted(command(admin, "workspace.resume"))
        async with HttpClient(server.url, token, bookmark=bookmark) as client:
            assert await consume(client, until="kept") == ["kept"]

    asyncio.run(main())


def test_more_than_one_request_may_hold_is_sent_in_several(server):
    large = [told("large", type="ignored", data={"text": "x" * 500_000}) for _ in range(18)]
    many = [told("many", type="ignored") for _ in range(10_001)]

    async def main():
        async with HttpClient(server.url, server.token("host")) as client:
            await client.publish(*large, *many, told("last"))
            assert "last" in await consume(client, until="last")

    asyncio.run(main())


def test_a_host_outlives_a_restart_of_the_server(server):
    async def main():
        async with HttpClient(server.url, server.token("host")) as client:
            reading = asyncio.create_task(consume(client, until="meanwhile"))
            await asyncio.to_thread(server.kill)
            await asyncio.gather(client.publish(told("meanwhile")), asyncio.to_thread(server.start))
            assert (await reading).count("meanwhile") == 1

    asyncio.run(main())


def test_a_refusal_gives_the_servers_reason(server):
    async def publish(token, event):
        async with HttpClient(server.url, token) as client:
            await client.publish(event)

    with pytest.raises(Refused, match="401"):
        asyncio.run(publish("not-a-token", told("a")))
    with pytest.raises(Refused, match=r"403.*workspace"):
        asyncio.run(publish(server.token("host") + "\r\n", told("a", workspace="another")))


def test_a_wrong_address_fails_at_once():
    url = f"http://127.0.0.1:{free_ports(1)[0]}"
    with pytest.raises(Unavailable, match=url):
        asyncio.run(HttpClient(url, "token").__aenter__())
    with pytest.raises(ValueError, match="http://"):
        HttpClient("127.0.0.1:8080", "token")


@pytest.mark.parametrize("text", ["", '{"format": 2, "after": "7"}'])
def test_an_unreadable_bookmark_is_not_taken_for_none(tmp_path, text):
    (tmp_path / "bookmark").write_text(text)
    with pytest.raises(ValueError, match="isn't a bookmark"):
        HttpClient("http://127.0.0.1:8080", "token", bookmark=tmp_path / "bookmark")
