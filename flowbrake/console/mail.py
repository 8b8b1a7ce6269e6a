"""Notifications by email. Each is queued on disk for each admin, and leaves the queue once it is taken or refused."""

import asyncio
import hashlib
import logging
import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email import policy
from email.errors import HeaderParseError
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import format_datetime
from functools import partial
from pathlib import Path
from typing import Final
from urllib.parse import unquote, urlsplit

import aiosmtplib

from flowbrake.console.context import TENANTS_PAGE, Console
from flowbrake.console.history import Page
from flowbrake.processors.language import NOTICES
from flowbrake.processors.model.port import Json

logger = logging.getLogger(__name__)

DEFAULT_PORTS: Final = {"smtp": 587, "smtps": 465}
LOOPBACK: Final = frozenset({"localhost", "127.0.0.1", "::1"})
FIRST_RETRY_SECONDS: Final = 1
LONGEST_RETRY_SECONDS: Final = 30
# A quota or a full mailbox may clear by itself, so a 5xx gets a few more tries, over nearly four days.
PAUSES_AFTER_REFUSAL: Final = (900, 3600, 4 * 3600, 12 * 3600, 24 * 3600, 48 * 3600)
SMTP_TIMEOUT_SECONDS: Final = 20
LOOK_SECONDS: Final = 2

# A subject is made of these words and the operator's own, so nothing that a user wrote reaches a header.
HEADLINES: Final = {f"notification.{kind}": notice.headline for kind, notice in NOTICES.items()}


@dataclass(frozen=True)
class MailServer:
    host: str
    port: int
    implicit_tls: bool
    user: str | None
    password: str | None = field(repr=False)

    @classmethod
    def from_url(cls, url: str) -> "MailServer":
        """Raises ValueError, whose message never repeats the URL: it may hold a password."""
        try:
            parts = urlsplit(url)
            port = parts.port or DEFAULT_PORTS[parts.scheme]
            usable = parts.scheme in DEFAULT_PORTS and not (parts.path.strip("/") or parts.query or parts.fragment)
        except (ValueError, KeyError):
            usable = False
        if not usable or not parts.hostname:
            raise ValueError("write smtp://USER:PASSWORD@HOST:PORT or smtps://…, with the password percent-encoded")
        user, password = (unquote(part) if part else None for part in (parts.username, parts.password))
        return cls(parts.hostname, port, parts.scheme == "smtps", user, password)

    @property
    def is_local_relay(self) -> bool:
        """Only this may do without TLS, so no password is ever sent in the clear."""
        return self.host in LOOPBACK and self.user is None

    def trust(self, authority: Path | None) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=authority)
        if self.is_local_relay and authority is None:  # as Debian's Postfix, it may have signed its own certificate
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        return context

    def client(self, trust: ssl.SSLContext) -> aiosmtplib.SMTP:
        return aiosmtplib.SMTP(
            hostname=self.host,
            port=self.port,
            username=self.user,
            password=self.password,
            use_tls=self.implicit_tls,
            start_tls=False if self.implicit_tls else None if self.is_local_relay else True,
            tls_context=trust,
            timeout=SMTP_TIMEOUT_SECONDS,
        )


@dataclass(frozen=True)
class MailSettings:
    server: MailServer
    trust: ssl.SSLContext
    sender: str
    admins: frozenset[tuple[str, str]]
    """(workspace, address)."""
    operators: frozenset[str] = frozenset()


def check_address(text: str) -> str:
    try:
        return Address(addr_spec=text.strip()).addr_spec
    except (ValueError, IndexError, HeaderParseError):
        raise ValueError(f"{text!r} is not an email address") from None


def compose(notification: Json, sender: str, address: str, url: str, *, to_operator: bool = False) -> EmailMessage:
    workspace, data = notification["workspace"], notification["data"]
    headline = HEADLINES.get(notification["type"], "something needs your attention")
    urgency = "URGENT: " if data.get("severity") == "urgent" else ""
    # The same each time, so that a mailbox can drop the repeat that a crash just after sending would cause.
    identity = hashlib.sha256(f"{workspace}\n{notification['id']}".encode()).hexdigest()[:32]

    message = EmailMessage(policy.SMTP.clone(cte_type="7bit", max_line_length=998))
    message["From"] = sender
    message["To"] = address
    # The operator named the workspace of each admin, but not each tenant.
    message["Subject"] = f"[Flowbrake] {urgency}{'A tenant' if to_operator else workspace}: {headline}"
    message["Date"] = format_datetime(datetime.now(UTC))
    message["Message-ID"] = f"<{identity}@flowbrake>"
    message["Auto-Submitted"] = "auto-generated"  # RFC 3834: auto-responders don't answer it

    lines = [data.get("detail") or headline, "", f"Workspace: {workspace}"]
    if data.get("workflow"):
        lines.append(f"Workflow: {data['workflow']}")
    lines += [f"Ran most: {top['workflow']}, {top['executions']:,} times" for top in data.get("top_workflows") or ()]
    lines += [f"Kind: {notification['type'].removeprefix('notification.')}", f"Time: {notification['time']}", ""]
    page = f"{TENANTS_PAGE}?only=ceiling" if to_operator else f"/notifications?id={notification['id']}"
    lines.append(f"{'Put it right' if data.get('action') else 'See it'}: {url}{page}")
    message.set_content("\n".join(lines))
    return message


def _is_final(error: Exception) -> bool:
    """A reply of 5xx says that the same request won't succeed until something is changed."""
    if isinstance(error, aiosmtplib.SMTPRecipientsRefused):
        return all(map(_is_final, error.recipients))
    return isinstance(error, aiosmtplib.SMTPResponseException) and error.code >= 500


def _is_hopeless(error: aiosmtplib.SMTPDataError | aiosmtplib.SMTPRecipientsRefused) -> bool:
    """Whether the fault is in the address or the text, by the codes of RFC 3463.

    Postfix and others put off refusing a sender, or relaying for it, until they have the recipient. And a full mailbox
    or a spent quota is often a 5xx.
    """
    if not _is_final(error):
        return False
    if isinstance(error, aiosmtplib.SMTPRecipientsRefused):
        return all(each.message.startswith("5.1.1 ") for each in error.recipients)
    return not error.message.startswith(("5.2.", "5.4."))


class Mailer:
    """Mails one workspace's notifications to one address, so that a full mailbox delays no other."""

    def __init__(self, console: Console, settings: MailSettings, workspace: str, address: str, url: str) -> None:
        self._console = console
        self._settings = settings
        self._workspace = workspace
        self._address = address
        self._url = url
        self._queued = asyncio.Event()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_queueing())
            tasks.create_task(self._keep_sending())

    async def _keep_queueing(self) -> None:
        """From the oldest kept at each start, since a rebuilt history has other cursors. The queue drops repeats."""
        console, cursor = self._console, 0
        while not console.news.ended:
            page = await self._read_on(cursor)
            notifications = [item.event for item in page.items]
            await asyncio.to_thread(console.receipts.queue_mail, self._workspace, self._address, notifications)
            cursor = page.next
            if notifications:
                self._queued.set()

    async def _read_on(self, cursor: int) -> Page:
        read = partial(self._console.history.of(self._workspace).notifications, after=cursor)
        return await self._console.news.wait(self._workspace, read, 3600, until=lambda page: page.items)

    def _compose(self, notification: Json) -> EmailMessage:
        return compose(notification, self._settings.sender, self._address, self._url)

    async def _keep_sending(self) -> None:
        while True:
            for pause in (*PAUSES_AFTER_REFUSAL, None):
                refusal = await self._send_until_answered()
                if refusal is not None:
                    until = "the next notification or start" + ("" if pause is None else f", or for {pause:,} s")
                    logger.error(
                        "Mail to %s is kept until %s. Check --smtp, --mail-from, --admin: %s",
                        self._address,
                        until,
                        refusal,
                    )
                with suppress(TimeoutError):
                    async with asyncio.timeout(None if refusal is None else pause):
                        await self._queued.wait()
                    break

    async def _send_until_answered(self) -> Exception | None:
        """Returns the 5xx for which mail stays queued, if any does."""
        delay = FIRST_RETRY_SECONDS
        while True:
            self._queued.clear()
            try:
                await self._send_queue()
            except (aiosmtplib.SMTPException, OSError) as error:
                if _is_final(error):
                    return error
                logger.warning("Mail to %s is delayed; the next try is in %d s: %s", self._address, delay, error)
                await asyncio.sleep(delay)
                delay = min(2 * delay, LONGEST_RETRY_SECONDS)
            else:
                return None

    async def _send_queue(self) -> None:
        receipts, settings = self._console.receipts, self._settings
        unsent = await asyncio.to_thread(receipts.unsent_mail, self._workspace, self._address)
        if not unsent:
            return
        refusals: list[Exception] = []
        async with settings.server.client(settings.trust) as smtp:
            for notification in unsent:
                try:
                    await smtp.send_message(self._compose(notification))
                except (aiosmtplib.SMTPDataError, aiosmtplib.SMTPRecipientsRefused) as error:
                    if _is_hopeless(error):
                        logger.error("A message to %s is dropped, since it was refused: %s", self._address, error)
                    elif isinstance(error, aiosmtplib.SMTPDataError):
                        refusals.append(error)  # of this message alone: it stays queued, and the rest go on
                        continue
                    else:
                        raise
                await asyncio.to_thread(receipts.mark_mailed, self._workspace, self._address, notification["id"])
        if refusals:
            raise min(refusals, key=_is_final)  # any that may pass, so that it is tried again soon


class OperatorMailer(Mailer):
    """Mails every workspace's notifications of ceilings."""

    async def _read_on(self, cursor: int) -> Page:
        page = await asyncio.to_thread(self._console.history.tenants.ceiling_notifications, after=cursor)
        if not page.items:
            await asyncio.sleep(LOOK_SECONDS)
        return page

    def _compose(self, notification: Json) -> EmailMessage:
        return compose(notification, self._settings.sender, self._address, self._url, to_operator=True)
