import asyncio
import ssl
from contextlib import contextmanager
from email import message_from_bytes, policy

import aiosmtplib
import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from flowbrake.console import mail
from flowbrake.console.mail import compose
from tests.support.broker import free_ports
from tests.support.console import MAIL, Serve, command, event, publish
from tests.support.workers import eventually

OPS = "ops@acme.test"

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")


class MailServer:
    """Takes mail for anyone but `full@…` and `gone@…`, and any login, and notes both."""

    def __init__(self, folder):
        (self.port,) = free_ports(1)
        self.received, self.logins, self.encrypted, self.refused = [], [], [], []
        self.over_quota = False
        authority = trustme.CA()
        self.authority_file = folder / "authority.pem"
        authority.cert_pem.write_to_path(self.authority_file)
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert("127.0.0.1").configure_cert(self.tls)

    @contextmanager
    def running(self, **options):
        controller = Controller(self, "127.0.0.1", self.port, authenticator=self._log_in, **options)
        controller.start()
        try:
            yield
        finally:
            controller.stop()

    def serve(self, folder, *flags, login="", scheme="smtp", trusted=True):
        trust = ["--smtp-ca", self.authority_file] if trusted else []
        url = f"{scheme}://{login}127.0.0.1:{self.port}"
        return Serve(folder, "--smtp", url, "--admin", f"acme={OPS}", *trust, *flags)

    def wait(self, count):
        eventually(lambda: len(self.received) >= count, f"{count} messages")
        return self.received

    def _log_in(self, server, session, envelope, mechanism, given):
        self.logins.append((given.login, given.password))
        return AuthResult(success=True)

    async def handle_MAIL(self, server, session, envelope, address, options):
        if address.startswith("stranger@"):
            return "550 Unknown sender"
        envelope.mail_from = address
        return "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if envelope.mail_from.startswith("unqualified@"):  # Postfix puts off every refusal until it has a recipient
            return "504 5.5.2 Sender address rejected: need fully-qualified address"
        if address.startswith("gone@"):
            self.refused.append(address)
            return "550 5.1.1 No such user"
        if address.startswith("full@"):
            return "452 Mailbox full"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.over_quota:
            return "550 5.4.5 Daily sending quota exceeded"
        if b"Workflow: spam" in envelope.content:
            self.refused.append("spam")
            return "554 Looks like spam"
        self.encrypted.append(server.transport.get_extra_info("ssl_object") is not None)
        self.received.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
        return "250 OK"


@pytest.fixture
def smtp(tmp_path):
    return MailServer(tmp_path)


def pass_a_cap(serve, workflow, workspace="acme"):
    owner = serve.client("owner", workspace)
    trigger = f"t{len(owner.get('/v1/workflows').json()['items'])}"
    publish(owner, id=workflow, triggers=[{"event": trigger}], guards={"hourly_caps": {"email": 1}})
    owner.post("/v1/events", json=[event(f"{trigger}-{n}", type=trigger) for n in range(2)]).raise_for_status()


def workflows_in(received):
    return [message.get_content().partition("Workflow: ")[2].split()[0] for _, message in received]


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
def test_each_workspace_s_admins_get_its_notifications_over_tls(tmp_path, smtp, scheme):
    tls = {"tls_context": smtp.tls} if scheme == "smtp" else {"ssl_context": smtp.tls, "auth_require_tls": False}
    flags = ["--admin", "acme=full@acme.test", "--admin", "globex=ops@globex.test"]
    with smtp.running(**tls), smtp.serve(tmp_path, *flags, login="ann:p%40ss@", scheme=scheme) as serve:
        pass_a_cap(serve, "welcome")
        smtp.wait(1)
        pass_a_cap(serve, "invoice", "globex")
        received = smtp.wait(2)
    assert [recipients for recipients, _ in received] == [[OPS], ["ops@globex.test"]]
    assert workflows_in(received) == ["welcome", "invoice"]
    assert f"{serve.url}/notifications" in received[0][1].get_content()
    assert smtp.encrypted == [True, True]
    assert set(smtp.logins) == {(b"ann", b"p@ss")}


def test_mail_outlasts_a_server_that_is_down_a_kill_and_retention_and_goes_once(tmp_path, smtp):
    with smtp.serve(tmp_path, "--retention", "2s") as serve:
        pass_a_cap(serve, "first")
        eventually(lambda: "is delayed" in serve.output)
        reader = serve.client("admin")
        eventually(lambda: not reader.get("/v1/notifications").json()["items"])
        serve.kill()
        serve.arguments[-1] = "1d"
        serve.start()
        pass_a_cap(serve, "second")
        with smtp.running():
            smtp.wait(2)
            pass_a_cap(serve, "third")
            smtp.wait(3)
            serve.stop()
            serve.start()
            pass_a_cap(serve, "fourth")
            assert workflows_in(smtp.wait(4)) == ["first", "second", "third", "fourth"]


@pytest.mark.parametrize("offers_tls", [False, True], ids=["no TLS", "untrusted certificate"])
def test_no_password_goes_to_a_server_that_is_not_proven(tmp_path, smtp, offers_tls):
    running = smtp.running(tls_context=smtp.tls if offers_tls else None, auth_require_tls=False)
    with running, smtp.serve(tmp_path, login="ann:hunter2@", trusted=False) as serve:
        pass_a_cap(serve, "welcome")
        eventually(lambda: "is delayed" in serve.output)
    assert (smtp.logins, smtp.received) == ([], [])
    assert "hunter2" not in serve.output


@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
def test_a_relay_on_loopback_needs_no_trusted_certificate(tmp_path, smtp, scheme):
    tls = {"tls_context" if scheme == "smtp" else "ssl_context": smtp.tls}
    with smtp.running(**tls), smtp.serve(tmp_path, scheme=scheme, trusted=False) as serve:
        pass_a_cap(serve, "welcome")
        eventually(lambda: smtp.received or "is delayed" in serve.output)
    assert smtp.encrypted == [True]


@pytest.mark.parametrize(("sender", "code"), [("stranger@acme.test", "550"), ("unqualified@localhost", "504")])
def test_a_refused_message_is_dropped_and_a_refused_sender_s_mail_is_kept(tmp_path, smtp, sender, code):
    flags = ["--admin", "acme=gone@acme.test", "--mail-from", sender]
    with smtp.running(), smtp.serve(tmp_path, *flags) as serve:
        pass_a_cap(serve, "spam")
        eventually(lambda: f"{code}, " in serve.output)
        assert "--mail-from" in serve.output
        serve.stop()
        serve.arguments[-1] = "flowbrake@acme.test"
        serve.start()
        eventually(lambda: serve.output.count("is dropped") == 2)
        pass_a_cap(serve, "welcome")
        assert workflows_in(smtp.wait(1)) == ["welcome"]
        eventually(lambda: serve.output.count("is dropped") >= 3)
    assert sorted(smtp.refused) == ["gone@acme.test", "gone@acme.test", "spam"]


def test_mail_that_is_over_a_quota_goes_with_the_next_notification(tmp_path, smtp):
    smtp.over_quota = True
    with smtp.running(), smtp.serve(tmp_path) as serve:
        pass_a_cap(serve, "first")
        eventually(lambda: "5.4.5 Daily" in serve.output)
        smtp.over_quota = False
        pass_a_cap(serve, "second")
        eventually(lambda: "second" in workflows_in(smtp.received))
    assert workflows_in(smtp.received) == ["first", "second"]


@pytest.mark.parametrize(("refusals", "tries"), [(1, 2), (100, 4)])
def test_kept_mail_is_tried_again_by_itself_but_not_for_ever(monkeypatch, refusals, tries):
    monkeypatch.setattr(mail, "PAUSES_AFTER_REFUSAL", (0, 0, 0))

    class Refused(mail.Mailer):
        tries = 0

        async def _send_queue(self):
            self.tries += 1
            if self.tries <= refusals:
                raise aiosmtplib.SMTPDataError(550, "5.4.5 Daily sending quota exceeded")

    async def count_tries():
        mailer = Refused(None, None, "acme", OPS, "")
        sending = asyncio.create_task(mailer._keep_sending())
        for _ in range(100):
            await asyncio.sleep(0)
        sending.cancel()
        return mailer.tries

    assert asyncio.run(count_tries()) == tries


def test_a_user_s_text_stays_in_the_body():
    text = "é\r\nBcc: thief@example.test\r\n\r\n<b>"
    data = {"workflow": text, "detail": text, "severity": text}
    notification = {"id": text, "workspace": "acme", "type": text, "time": text, "data": data}
    sent = compose(notification, "flowbrake@acme.test", OPS, "http://127.0.0.1").as_bytes()
    assert b"thief" not in sent.partition(b"\r\n\r\n")[0]
    message = message_from_bytes(sent, policy=policy.default)
    assert message.get_content_type() == "text/plain"
    assert text in message.get_content()


def test_the_operator_is_mailed_once_of_any_tenant_s_ceiling_and_of_nothing_else(tmp_path, smtp):
    platform_file = tmp_path / "platform.yaml"
    platform_file.write_text("ceilings: {workflows: 1}\n")
    flags = ["--smtp", f"smtp://127.0.0.1:{smtp.port}", "--operator-mail", OPS, "--platform", platform_file]

    def pass_the_ceiling(workspace):
        operator = serve.client("operator")
        operator.params = {"workspace": workspace}
        for id in "ab":
            command(operator, "workflow.publish", definition={**MAIL, "id": id})

    with smtp.running(), Serve(tmp_path, *flags) as serve:
        pass_a_cap(serve, "welcome")
        pass_the_ceiling("globex")
        smtp.wait(1)
        serve.stop()
        serve.start()
        pass_the_ceiling("initech\nBcc: x@y.test")
        received = smtp.wait(2)
    assert [message.get_content().partition("Workspace: ")[2].split()[0] for _, message in received] == [
        "globex",
        "initech",
    ]
    assert all(to == [OPS] and "/tenants" in message.get_content() for to, message in received)
