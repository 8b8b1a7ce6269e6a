"""Tokens, and the browser sessions opened with them. Only hashes are stored.

A secret is 256 random bits, so a plain SHA-256 is enough: there is nothing to guess. Every lookup reads the file,
which is what makes a revocation by another process immediate.
"""

import hashlib
import secrets
from collections.abc import Iterable
from typing import Any, Final

from flowbrake.console.access import Grant, Principal, Role
from flowbrake.console.database import Database, now
from flowbrake.console.errors import Refused
from flowbrake.processors.model.limits import MAX_ID_LENGTH

SESSION_SECONDS: Final = 7 * 24 * 3600
MAX_NAME_LENGTH: Final = 64

_SELECT_LIVE: Final = "SELECT id, workspace, role, grants, name, created FROM tokens WHERE revoked IS NULL"


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self, workspace: str, role: Role, grants: Iterable[Grant] = (), name: str | None = None
    ) -> tuple[Principal, str]:
        """The new token and its secret, which can't be had again. Without a name it goes by its id."""
        token_id = secrets.token_hex(6)
        token = Principal(token_id, workspace, role, frozenset(grants), (name or "").strip() or token_id, now())
        _check_label("workspace", token.workspace, MAX_ID_LENGTH)
        _check_label("name", token.name, MAX_NAME_LENGTH)
        if token.grants and role is not Role.AGENT:
            raise Refused(422, f"Only an agent token takes `grants`, and this one's role is {role}.", "grants")
        secret = f"fb_{token_id}_{secrets.token_hex(32)}"
        with self._database.transaction() as rows:
            rows.execute(
                "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?, NULL)",
                (token_id, workspace, role, " ".join(sorted(token.grants)), token.name, token.created, _hash(secret)),
            )
        return token, secret

    def live(self, workspace: str | None = None) -> list[Principal]:
        """The tokens that are not revoked, oldest first."""
        return self._select("workspace = coalesce(?, workspace) ORDER BY rowid", workspace)

    def ever_made(self, workspace: str | None = None, role: Role | None = None) -> bool:
        statement = "SELECT 1 FROM tokens WHERE workspace = coalesce(?, workspace) AND role = coalesce(?, role)"
        return bool(self._database.query(statement, workspace, role))

    def revoke(self, token_id: str, workspace: str | None = None) -> bool:
        """Ends the token and its sessions. False if there is no such live token in that workspace."""
        statement = (
            "UPDATE tokens SET revoked = ? WHERE id = ? AND workspace = coalesce(?, workspace) AND revoked IS NULL"
        )
        with self._database.transaction() as rows:
            return rows.execute(statement, (now(), token_id, workspace)).rowcount > 0

    def is_live(self, token_id: str) -> bool:
        return bool(self._select("id = ?", token_id))

    def find(self, secret: str) -> Principal | None:
        return next(iter(self._select("hash = ?", _hash(secret))), None)

    def open_session(self, token: Principal) -> str:
        session = secrets.token_urlsafe(32)
        with self._database.transaction() as rows:
            rows.execute("DELETE FROM sessions WHERE expires <= ?", (now(),))
            rows.execute(
                "INSERT INTO sessions VALUES (?, ?, ?)", (_hash(session), token.id, now() + SESSION_SECONDS * 1000)
            )
        return session

    def find_session(self, session: str) -> Principal | None:
        found = self._select("id = (SELECT token FROM sessions WHERE hash = ? AND expires > ?)", _hash(session), now())
        return next(iter(found), None)

    def close_session(self, session: str) -> None:
        with self._database.transaction() as rows:
            rows.execute("DELETE FROM sessions WHERE hash = ?", (_hash(session),))

    def _select(self, condition: str, *values: object) -> list[Principal]:
        return [_principal(row) for row in self._database.query(f"{_SELECT_LIVE} AND {condition}", *values)]


def _principal(row: Any) -> Principal:
    token_id, workspace, role, grants, name, created = row
    return Principal(token_id, workspace, Role(role), frozenset(map(Grant, grants.split())), name, created)


def _hash(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def _check_label(field: str, text: str, longest: int) -> None:
    if not (0 < len(text) <= longest and text.isprintable()):
        raise Refused(422, f"`{field}` must be 1 to {longest} printable characters.", field)
