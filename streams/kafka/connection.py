"""How to reach one installation: the brokers, the prefix, TLS and SASL."""

import re
import ssl
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Final

from aiokafka import errors

from flowbrake.client.oauth import LoginFailed, OAuth, Tokens
from flowbrake.streams.kafka.partitioner import partition_of as partition_of
from flowbrake.streams.kafka.tuning import SEND_RETRY_MS
from flowbrake.streams.kafka.wire import fixes
from flowbrake.streams.kafka.wire.probe import NoTransactions, probe

SASL_MECHANISMS: Final = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")
CONNECT_TIMEOUT_MS: Final = 5_000
MAX_PREFIX_LENGTH: Final = 200  # Kafka allows a topic 249 characters

fixes.apply(transaction_retry_ms=SEND_RETRY_MS)


class KafkaUnusable(Exception):
    """The broker or its topics can't be used. The message is one sentence for an operator."""


@dataclass(frozen=True)
class Connection:
    broker: str
    """HOST:PORT, or several with commas between."""
    prefix: str = ""
    tls: bool = False
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    sasl_mechanism: str | None = None
    sasl_username: str | None = None
    sasl_password: str | None = field(default=None, repr=False)
    sasl_token_url: str | None = None
    sasl_client_id: str | None = None
    sasl_client_secret: str | None = field(default=None, repr=False)
    sasl_scope: str | None = None
    sasl_extensions: str | None = None
    """NAME=VALUE, or several with commas between."""

    def __post_init__(self) -> None:
        for server in self.servers:
            address = re.fullmatch(r"(?:[\w.-]+|\[[\w:.%]+\]):(\d{1,5})", server)
            if not address or not 0 < int(address[1]) < 65536:
                # The text isn't repeated, since a URL may hold a password.
                raise KafkaUnusable("--broker must be HOST:PORT, or several with commas between, like localhost:9092.")
        if not re.fullmatch(rf"[A-Za-z0-9._-]{{0,{MAX_PREFIX_LENGTH}}}", self.prefix):
            raise KafkaUnusable(f"--prefix may hold up to {MAX_PREFIX_LENGTH} letters, digits, '.', '_' and '-'.")
        self._require_one_login()
        if self.tls_key and not self.tls_cert:
            raise KafkaUnusable("--tls-key needs --tls-cert.")

    def _require_one_login(self) -> None:
        sasl = (self.sasl_mechanism, self.sasl_username, self.sasl_password)
        oauth = (self.sasl_token_url, self.sasl_client_id, self.sasl_client_secret)
        if self.sasl_mechanism == "OAUTHBEARER":
            if not all(oauth) or self.sasl_username or self.sasl_password:
                raise KafkaUnusable(
                    "OAUTHBEARER needs all of --sasl-token-url, --sasl-client-id and FLOWBRAKE_SASL_CLIENT_SECRET, "
                    "and takes no user name or password."
                )
        elif any((*oauth, self.sasl_scope, self.sasl_extensions)):
            raise KafkaUnusable("A token URL, client, scope or SASL extension needs --sasl-mechanism OAUTHBEARER.")
        elif any(sasl) and not all(sasl):
            raise KafkaUnusable("SASL needs all of --sasl-mechanism, --sasl-username and FLOWBRAKE_SASL_PASSWORD.")

    @property
    def servers(self) -> list[str]:
        return [server.strip() for server in self.broker.split(",")]

    def topic(self, name: str) -> str:
        """The name on the broker of a topic in topics.yaml, or of a group or transactional id."""
        return self.prefix + name

    @property
    def group(self) -> str:
        """The workers' consumer group."""
        return self.topic("flowbrake")

    def client_kwargs(self) -> dict[str, Any]:
        """For the constructor of any aiokafka client."""
        return {"bootstrap_servers": self.servers, **self._security()}

    async def check(self) -> None:
        """Raise KafkaUnusable with the real cause unless a broker answers."""
        failures = []
        for server in self.servers:
            try:
                await probe(server, self._security(), CONNECT_TIMEOUT_MS)
            except LoginFailed as error:
                raise KafkaUnusable(error.sentence) from None
            except (OSError, errors.KafkaError) as error:
                failures.append(error)
            else:
                return
        raise KafkaUnusable(f"The Kafka broker at {self.broker} {self._explain(failures[0])}.") from failures[0]

    def _explain(self, error: Exception) -> str:
        match error:
            case NoTransactions():
                return "has no transactions: Flowbrake needs a broker of Kafka 0.11 or later"
            case errors.SaslAuthenticationFailed() if self._tokens:
                return f"refused the token of the client {self.sasl_client_id!r}: check the scope and --sasl-extensions"
            case errors.SaslAuthenticationFailed():
                return f"refused the {self.sasl_mechanism} user name or password for {self.sasl_username!r}"
            case errors.UnsupportedSaslMechanismError():
                return f"doesn't offer the SASL mechanism {self.sasl_mechanism}"
            case errors.IllegalSaslStateError():
                return "doesn't use SASL on this port"
            case ssl.SSLCertVerificationError():
                return f"has a TLS certificate that isn't trusted ({error.verify_message}): check --tls-ca"
            case ssl.SSLError() | ConnectionResetError() if self.ssl_context:
                return "broke off the TLS handshake: check that this port uses TLS, and whether it needs --tls-cert"
            case errors.KafkaError() if self.ssl_context:
                return "closed the connection: check whether this port needs --tls-cert or SASL"
            case errors.KafkaError():
                return "closed the connection: check that it is Kafka's port, and whether it needs TLS or SASL"
            case TimeoutError():
                return f"can't be reached: no answer in {CONNECT_TIMEOUT_MS // 1000} s"
            case ConnectionRefusedError():
                return "can't be reached: the connection was refused"
        return f"can't be reached: {error}"

    @cached_property
    def ssl_context(self) -> ssl.SSLContext | None:
        if not (self.tls or self.tls_ca or self.tls_cert):
            return None
        try:
            context = ssl.create_default_context(cafile=self.tls_ca)
            if self.tls_cert:
                context.load_cert_chain(self.tls_cert, self.tls_key, password="")  # never prompt
        except OSError as error:
            files = ", ".join(str(path) for path in (self.tls_ca, self.tls_cert, self.tls_key) if path)
            raise KafkaUnusable(f"The TLS files ({files}) can't be read as unencrypted PEM: {error}") from error
        return context

    @cached_property
    def _tokens(self) -> Tokens | None:
        url, client, secret = self.sasl_token_url, self.sasl_client_id, self.sasl_client_secret
        if not (url and client and secret):
            return None
        pairs = [each.partition("=") for each in (self.sasl_extensions or "").split(",") if each.strip()]
        extensions = {name.strip(): value.strip() for name, _, value in pairs}
        trust = None
        if self.tls_ca and self.ssl_context:  # a broker with an authority of its own may use a public token server
            trust = ssl.create_default_context()
            trust.load_verify_locations(self.tls_ca)
        try:
            login = OAuth(url, client, secret, self.sasl_scope, extensions, trust)
        except ValueError as error:
            raise KafkaUnusable(str(error)) from None
        return Tokens(login)

    def _security(self) -> dict[str, Any]:
        transport = "SSL" if self.ssl_context else "PLAINTEXT"
        if not self.sasl_mechanism:
            return {"security_protocol": transport, "ssl_context": self.ssl_context}
        return {
            "security_protocol": f"SASL_{transport}",
            "ssl_context": self.ssl_context,
            "sasl_mechanism": self.sasl_mechanism,
            "sasl_plain_username": self.sasl_username,
            "sasl_plain_password": self.sasl_password,
            "sasl_oauth_token_provider": self._tokens,
        }
