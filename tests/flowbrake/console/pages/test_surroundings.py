"""The buttons as they are deployed: beside Kafka, behind a proxy that does TLS, and reached from an email."""

import asyncio
import re
import ssl
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from email import message_from_bytes, policy

import pytest
import trustme
from aiosmtpd.controller import Controller
from playwright.sync_api import expect

from tests.support.broker import free_ports
from tests.support.buttons import button, freeze, paused_with, post, sent, tally
from tests.support.console import Serve, publish
from tests.support.workers import eventually

pytestmark = pytest.mark.browser


@pytest.fixture
def kafka(new_installation):
    """Made in another thread, since Playwright's event loop runs in this one."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(new_installation).result()


def test_beside_kafka_a_button_that_no_worker_answers_says_so_and_later_does_what_it_showed(tab, tmp_path, kafka):
    worker = kafka.worker(wait=False)
    with Serve(tmp_path, *kafka.flags) as serve:
        owner = serve.client("owner")
        worker.wait_ready()
        paused_with(owner, 2)
        eventually(lambda: tally(owner) == {"held/paused": 2}, "two to be held")
        tab.goto(f"{serve.url}/sign-in?token={serve.token('admin')}")
        freeze(tab, serve.url)
        post(owner, [2])
        eventually(lambda: tally(owner) == {"held/paused": 3}, "a third")
        worker.stop()

        with tab.expect_response("**/actions/resume", timeout=60_000) as reply:
            button(tab, "Discard 2").click(no_wait_after=True)
        assert reply.value.status == 504
        expect(tab.get_by_role("alert")).to_contain_text("takes effect once a worker reads it")
        kafka.worker()
        expect(tab.get_by_text("The held work is discarded")).to_be_visible()  # with no reload
        assert tally(owner) == {"canceled/discarded": 2, "held/paused": 1}

        tab.get_by_role("link", name="Go back").click()
        button(tab, "Resume and release 1").click()
        eventually(lambda: sent(owner) == ["deal:2"], "the email")


@contextmanager
def tls_proxy(port, upstream):
    """Like nginx as it comes, it sends its upstream's name as the host, and says nothing of the scheme."""
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)

    async def pump(reader, writer):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data.replace(b"Host: 127.0.0.1:%d" % port, b"Host: 127.0.0.1:%d" % upstream))
        writer.close()

    async def pass_on(reader, writer):
        replies, requests = await asyncio.open_connection("127.0.0.1", upstream)
        with suppress(asyncio.CancelledError):
            await asyncio.gather(pump(reader, requests), pump(replies, writer))

    async def run():
        server = await asyncio.start_server(pass_on, "127.0.0.1", port, ssl=tls)
        listening.set()
        await asyncio.to_thread(ended.wait)
        server.close()

    listening, ended = threading.Event(), threading.Event()
    thread = threading.Thread(target=lambda: asyncio.run(run()))
    thread.start()
    try:
        assert listening.wait(30)
        yield
    finally:
        ended.set()
        thread.join()


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(message_from_bytes(envelope.content, policy=policy.default).get_content())
        return "250 OK"


@pytest.fixture
def mailbox():
    box = Mailbox()
    (box.port,) = free_ports(1)
    controller = Controller(box, "127.0.0.1", box.port)
    controller.start()
    yield box
    controller.stop()


def test_an_email_s_link_leads_through_a_tls_proxy_and_a_sign_in_to_the_button_that_mends(browser, tmp_path, mailbox):
    (port,) = free_ports(1)
    public = f"https://127.0.0.1:{port}"
    flags = ["--public-url", public, "--smtp", f"smtp://127.0.0.1:{mailbox.port}", "--admin", "acme=ops@acme.test"]
    with (
        Serve(tmp_path, *flags) as serve,
        tls_proxy(port, serve.port),
        browser.new_context(ignore_https_errors=True) as context,
    ):
        owner = serve.client("owner")
        publish(owner, guards={"hourly_caps": {"email": 1}})
        post(owner, range(2))
        link = re.search(r"Put it right: (\S+)", eventually(lambda: mailbox, "the email")[0])[1]
        for n in range(30):  # a page's worth of later ones
            publish(owner, id=f"w{n}", triggers=[{"event": "other"}], guards={"hourly_caps": {"email": 0}})
        post(owner, [9], type="other")

        page = context.new_page()
        page.goto(link)
        page.get_by_label("Token").fill(serve.token("admin"))
        button(page, "Sign in").click()
        card = page.locator("article", has_text="An hourly cap was reached: mail")
        button(card, "Resume and release 1").click()
        expect(card).to_contain_text("mended")
        assert sent(owner) == ["deal:0", "deal:1"]
        assert page.url.startswith(f"{public}/")
        assert [(each["secure"], each["httpOnly"]) for each in context.cookies()] == [(True, True)]

        button(page, "Sign out").click()
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
        assert context.cookies() == []
