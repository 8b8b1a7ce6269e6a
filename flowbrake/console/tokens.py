"""Tokens, and the browser sessions opened with them. Only hashes are stored.

A secret is 256 random bits, so a plain SHA-256 is enough: there is nothing to guess. Every lookup reads the file,
which is what makes a revocation by another process immediate.
"""

import hashlib
import secrets
import threading
from collections.abc import Iterable
from typing import Any, Final

from flowbrake.console.access import NO_WORKSPACE, ROLE_GRANTS, ROLES_FOR_ALL_WORKSPACES, Grant, Principal, Role
from flowbrake.console.database import Database, now
from flowbrake.console.errors import Refused
from flowbrake.processors.model.limits import MAX_ID_LENGTH

SESSION_SECONDS: Final = 7 * 24 * 3600
MAX_NAME_LENGTH: Final = 64

_TABLES: Final = ("platform_tokens", "tokens")
_ALL: Final = f"({' UNION ALL '.join(f'SELECT rowid AS number, * FROM {table}' for table in _TABLES)})"
_SELECT_LIVE: Final = f"SELECT id, workspace, role, grants, name, created FROM {_ALL} WHERE revoked IS NULL"
_IN_WORKSPACE: Final = "(?1 IS NULL OR workspace = ?1)"


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._revoking = threading.Lock()

    def create(
        self, workspace: str, role: Role, grants: Iterable[Grant] = (), name: str | None = None, request: str = ""
    ) -> tuple[Principal, str]:
        """The new token and its secret, which can't be had again. Without a name it goes by its id.

        A `request` that has made a token is refused if it comes again.
        """
        if role is Role.OPERATOR:
            raise Refused(403, "An operator token is for all workspaces, and only the command line makes one.", "role")
        _check_label("workspace", workspace, MAX_ID_LENGTH)
        return self._add("tokens", workspace, role, frozenset(grants), name, request)

    def create_for_all(
        self, role: Role, grants: Iterable[Grant] = (), name: str | None = None
    ) -> tuple[Principal, str]:
        """As `create`, for all workspaces. No route may call this."""
        if role not in ROLES_FOR_ALL_WORKSPACES:
            raise Refused(
                422, f"Only an operator or a host can be for all workspaces, and this role is {role}.", "role"
            )
        return self._add("platform_tokens", None, role, frozenset(grants), name)

    def _add(
        self,
        table: str,
        workspace: str | None,
        role: Role,
        grants: frozenset[Grant],
        name: str | None,
        request: str = "",
    ) -> tuple[Principal, str]:
        token_id = _hash(f"{workspace}/{request}").hex()[:12] if request else secrets.token_hex(6)
        name = (name or "").strip() or token_id
        _check_label("name", name, MAX_NAME_LENGTH)
        if not grants <= ROLE_GRANTS.get(role, frozenset()):
            problem = (
                f"Only an agent token takes `grants`, or a host's the grant `erase`, and this one's role is {role}."
            )
            raise Refused(422, problem, "grants")
        row = (token_id, workspace, role, " ".join(sorted(grants)), name, now())
        secret = f"fb_{token_id}_{secrets.token_hex(32)}"
        with self._database.transaction() as rows:
            statement = f"INSERT OR IGNORE INTO {table} VALUES (?, ?, ?, ?, ?, ?, ?, NULL)"
            if not rows.execute(statement, (*row, _hash(secret))).rowcount:
                problem = f"That form has made the token {token_id} already. If you lack its secret, revoke it."
                raise Refused(409, problem, "request")
        return _principal(row), secret

    def live(self, workspace: str | None = None) -> list[Principal]:
        """The tokens that are not revoked, oldest first. Those for all workspaces are in no workspace's list."""
        return self._select(f"{_IN_WORKSPACE} ORDER BY workspace NOT NULL, number", workspace)

    def ever_made(self, workspace: str | None = None, role: Role | None = None) -> bool:
        statement = f"SELECT 1 FROM {_ALL} WHERE {_IN_WORKSPACE} AND role = coalesce(?2, role)"
        return bool(self._database.query(statement, workspace, role))

    def revoke(self, token_id: str, workspace: str | None = None) -> bool:
        """Ends the token and its sessions. False if there is no such live token in that workspace."""
        change = f"SET revoked = ?2 WHERE id = ?3 AND {_IN_WORKSPACE} AND revoked IS NULL"
        with self._database.transaction() as rows:
            return any(
                rows.execute(f"UPDATE {each} {change}", (workspace, now(), token_id)).rowcount for each in _TABLES
            )

    def revoke_for(self, asker: Principal, token_id: str) -> bool:
        """As `revoke`, in the asker's workspace, which its own tokens can't leave with no owner."""
        owners = "SELECT id FROM tokens WHERE workspace = ? AND role = ? AND revoked IS NULL"
        with self._revoking:  # or two owners could revoke each other at once
            is_last = self._database.query(owners, asker.workspace, Role.OWNER) == [(token_id,)]
            if is_last and not asker.all_workspaces:
                problem = "This is the workspace's only owner token. Make another first, or nobody could manage tokens."
                raise Refused(409, problem, "token_id")
            return self.revoke(token_id, asker.workspace)

    def revoke_all(self, workspace: str, made_by: int) -> None:
        """Ends a deleted workspace's tokens. One that was made after that time is for a new tenant of the same name."""
        statement = "UPDATE tokens SET revoked = ? WHERE workspace = ? AND created <= ? AND revoked IS NULL"
        with self._database.transaction() as rows:
            rows.execute(statement, (now(), workspace, made_by))

    def forget_holders(self, workspace: str) -> None:
        """The names of its revoked tokens, which are often people's, and which nothing shows."""
        with self._database.transaction() as rows:
            rows.execute("UPDATE tokens SET name = id WHERE workspace = ? AND revoked IS NOT NULL", (workspace,))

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
    granted = frozenset(map(Grant, grants.split()))
    return Principal(token_id, workspace or NO_WORKSPACE, Role(role), granted, name, created, workspace is None)


def _hash(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def _check_label(field: str, text: str, longest: int) -> None:
    if not (0 < len(text) <= longest and text.isprintable()):
        raise Refused(422, f"`{field}` must be 1 to {longest} printable characters.", field)
