"""SASL OAUTHBEARER with OAuth's client credentials. Flowbrake's own commands log in with this too.

aiokafka asks for a token at each new connection, and never renews a session. When one expires the broker closes the
connection, and aiokafka opens another.
"""

import asyncio
import json
import logging
import re
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from ssl import SSLContext
from time import monotonic
from typing import Any, Final
from urllib.parse import quote_plus

import httpx
from aiokafka.abc import AbstractTokenProvider
from aiokafka.conn import OAuthAuthenticator  # noqa: TID251
from aiokafka.errors import KafkaConnectionError

log = logging.getLogger(__name__)

_ANSWER_SECONDS: Final = 5
_RENEW_AT: Final = 0.75
"""Of a token's life."""
_UNSTATED_LIFE_SECONDS: Final = 60
_RETRY_SECONDS: Final = 1  # aiokafka tries again ten times a second, on each connection


@dataclass(frozen=True)
class OAuth:
    """A login with tokens from `token_url`. `tls` is for a token server whose authority the system doesn't trust."""

    token_url: str
    client_id: str
    client_secret: str = field(repr=False)
    scope: str | None = None
    extensions: Mapping[str, str] = field(default_factory=dict)
    """Sent to the broker with the token. Confluent Cloud needs `logicalCluster` and `identityPoolId`."""
    tls: SSLContext | None = None

    def __post_init__(self) -> None:
        # No message repeats a value, since a secret may have been given in the wrong place.
        if not _is_address(self.token_url.strip()):
            raise ValueError("The token URL must be an http:// or https:// address, with no user or password in it.")
        if not all(text.strip() and text.strip().isprintable() for text in (self.client_id, self.client_secret)):
            raise ValueError("The client id and the client secret must each be one line of text.")
        for name, value in self.extensions.items():
            if name == "auth" or not (re.fullmatch("[A-Za-z]+", name) and re.fullmatch("[ -~]+", value)):
                raise ValueError("A SASL extension needs a name of letters, other than `auth`, and a value in ASCII.")


class LoginFailed(KafkaConnectionError):  # type: ignore[misc]
    """aiokafka takes it for a connection that failed, and tries again. `sentence` holds no secret."""

    def __init__(self, sentence: str, *, may_pass: bool = False) -> None:
        super().__init__(sentence)
        self.sentence, self.may_pass = sentence, may_pass


class Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """One token for all connections, on whichever thread and event loop they are."""

    def __init__(self, login: OAuth) -> None:
        _hear_refusals()
        self._login = login
        self._url = httpx.URL(login.token_url.strip())
        self._lock = threading.Lock()
        self._token = ""
        self._asked_at = self._renew_at = self._expires_at = 0.0
        self._failure: LoginFailed | None = None
        self._has_logged_in = False  # until then, whoever starts the client reports a failure
        self.trouble: LoginFailed | None = None
        """Why the latest login failed, if it did. aiokafka says only that it can't connect."""

    def extensions(self) -> dict[str, str]:
        return dict(self._login.extensions)

    async def token(self) -> str:
        try:
            return await asyncio.to_thread(self._current)
        except LoginFailed as failure:
            self._note(failure)
            raise

    def accepted(self) -> None:
        self.trouble, self._has_logged_in = None, True

    def refused(self, challenge: bytes) -> LoginFailed:
        """The token may have been revoked, so the next connection gets another."""
        self._renew_at = min(self._renew_at, self._asked_at + _RETRY_SECONDS)
        client, status = self._login.client_id.strip(), self._code(challenge, "status")
        refusal = LoginFailed(
            f"Kafka refused the token of the client {client!r}{status}: "
            "check the scope and the SASL extensions, and which issuer and audience the broker expects."
        )
        self._note(refusal)
        return refusal

    def _note(self, failure: LoginFailed) -> None:
        if self._has_logged_in and not (self.trouble and self.trouble.sentence == failure.sentence):
            log.warning("%s Trying again.", failure.sentence)
        self.trouble = failure

    def _current(self) -> str:
        with self._lock:
            if monotonic() >= self._renew_at:
                self._renew()
            if self._failure and monotonic() >= self._expires_at:
                raise LoginFailed(self._failure.sentence, may_pass=self._failure.may_pass)
            return self._token

    def _renew(self) -> None:
        self._asked_at = monotonic()
        try:
            self._token, life = self._read(self._ask())
        except LoginFailed as failure:
            self._failure, self._renew_at = failure, monotonic() + _RETRY_SECONDS
        else:
            self._renew_at, self._expires_at = self._asked_at + _RENEW_AT * life, self._asked_at + life
            self._failure = None

    def _ask(self) -> httpx.Response:
        login = self._login
        name, secret = login.client_id.strip(), login.client_secret.strip()
        form = {"grant_type": "client_credentials"} | ({"scope": login.scope.strip()} if login.scope else {})
        try:
            with httpx.Client(verify=login.tls or True, timeout=_ANSWER_SECONDS) as http:
                reply = http.post(self._url, data=form, auth=(quote_plus(name), quote_plus(secret)))
                if reply.status_code in (400, 401):  # a server may take the secret only in the form
                    second = http.post(self._url, data=form | {"client_id": name, "client_secret": secret})
                    return second if second.is_success else reply
                return reply
        except httpx.RequestError as error:
            cause = f"no answer in {_ANSWER_SECONDS} s" if isinstance(error, httpx.TimeoutException) else error
            raise self._failed(f"can't be reached: {str(cause).rstrip('.')}", may_pass=True) from None

    def _read(self, reply: httpx.Response) -> tuple[str, float]:
        if not reply.is_success:
            answer = f"HTTP {reply.status_code}{self._code(reply.content, 'error')}"
            if reply.status_code in (400, 401, 403):
                client = self._login.client_id.strip()
                raise self._failed(f"refused the client {client!r} with {answer}: check its id, secret and scope")
            if reply.is_server_error or reply.status_code == httpx.codes.TOO_MANY_REQUESTS:
                raise self._failed(f"failed with {answer}", may_pass=True)
            raise self._failed(f"answered {answer}: check the token URL")
        token, life = _member(reply.content, "access_token"), _member(reply.content, "expires_in")
        if not (isinstance(token, str) and re.fullmatch("[!-~]+", token)):
            raise self._failed("answered with no access_token: check the token URL")
        return token, float(life) if re.fullmatch(r"\d{1,9}(\.\d+)?", str(life)) else _UNSTATED_LIFE_SECONDS

    def _failed(self, what: str, *, may_pass: bool = False) -> LoginFailed:
        return LoginFailed(f"The token server at {self._url.copy_with(query=None)} {what}.", may_pass=may_pass)

    def _code(self, document: bytes, name: str) -> str:
        """Only the code of an error is shown, since its description may repeat the request."""
        code = _member(document, name)
        is_code = isinstance(code, str) and re.fullmatch("[a-z_]{1,40}", code)
        return f" ({code})" if is_code and self._login.client_secret.strip() not in code else ""


def _is_address(text: str) -> bool:
    with suppress(httpx.InvalidURL, UnicodeError):
        url = httpx.URL(text)
        return url.scheme in ("http", "https") and bool(url.host) and not url.userinfo and (url.port or 0) < 65536
    return False


def _member(document: bytes, name: str) -> Any:
    with suppress(ValueError, RecursionError, AttributeError):
        return json.loads(document).get(name)


@cache
def _hear_refusals() -> None:
    """A broker refuses a token by answering it with a challenge, which aiokafka takes for a welcome."""
    step = OAuthAuthenticator.step

    async def step_or_fail(authenticator: Any, challenge: bytes | None) -> Any:
        tokens = getattr(authenticator, "_sasl_oauth_token_provider", None)
        if challenge is not None and isinstance(tokens, Tokens):
            if challenge:
                raise tokens.refused(challenge)
            tokens.accepted()
        return await step(authenticator, challenge)

    OAuthAuthenticator.step = step_or_fail
