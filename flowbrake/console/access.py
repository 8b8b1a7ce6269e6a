"""Who is asking, and what they may do. The tables here are the whole of the access rules."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Final

from flowbrake.console.errors import Refused


class Role(StrEnum):
    OWNER = "owner"
    ADMIN = "admin"
    AGENT = "agent"
    HOST = "host"


class Grant(StrEnum):
    """What an agent may be trusted with beyond its role."""

    CANCEL = "cancel"
    PUBLISH = "publish"


class Permission(StrEnum):
    """Each value completes the sentence "This token may not ..."."""

    READ = "read the log, workflows or notifications"
    READ_STEPS = "read step executions"
    POST_EVENTS = "post events"
    START = "start workflows"
    SAVE_DRAFTS = "save drafts"
    PUBLISH = "publish workflows or change published ones"
    CANCEL = "cancel executions"
    OPERATE = "pause, resume, release, discard, restart, delete, reset the breaker or set the policy"
    MANAGE_TOKENS = "manage tokens"


_AGENT: Final = frozenset({Permission.READ, Permission.READ_STEPS, Permission.START, Permission.SAVE_DRAFTS})

ROLE_PERMISSIONS: Final = {
    Role.OWNER: frozenset(Permission),
    Role.ADMIN: _AGENT | {Permission.PUBLISH, Permission.CANCEL, Permission.OPERATE},
    Role.AGENT: _AGENT,
    Role.HOST: frozenset({Permission.POST_EVENTS, Permission.READ_STEPS}),
}

GRANT_PERMISSIONS: Final = {Grant.CANCEL: Permission.CANCEL, Grant.PUBLISH: Permission.PUBLISH}

# The least that each command needs. Beyond a draft of an unpublished workflow, `workflow.publish` needs PUBLISH too.
COMMAND_PERMISSIONS: Final = {
    "workflow.publish": Permission.SAVE_DRAFTS,
    "workflow.start": Permission.START,
    "execution.cancel": Permission.CANCEL,
    "workflow.delete": Permission.OPERATE,
    "workflow.pause": Permission.OPERATE,
    "workflow.resume": Permission.OPERATE,
    "held.release": Permission.OPERATE,
    "held.discard": Permission.OPERATE,
    "execution.restart": Permission.OPERATE,
    "breaker.reset": Permission.OPERATE,
    "policy.set": Permission.OPERATE,
}

SOURCE_TAGS: Final = {Role.OWNER: "user", Role.ADMIN: "user", Role.AGENT: "ai", Role.HOST: "api"}


@dataclass(frozen=True)
class Principal:
    """A token, without its secret."""

    id: str
    workspace: str
    role: Role
    grants: frozenset[Grant]
    name: str
    created: int
    """Milliseconds since the epoch."""

    @property
    def source(self) -> str:
        """The `source` of this token's commands."""
        return f"{SOURCE_TAGS[self.role]}:{self.name}"

    @property
    def may_command(self) -> bool:
        return any(map(self.may, COMMAND_PERMISSIONS.values()))

    def may(self, permission: Permission) -> bool:
        granted = (GRANT_PERMISSIONS[grant] for grant in self.grants)
        return permission in ROLE_PERMISSIONS[self.role] or permission in granted

    def may_send(self, command_type: str) -> bool:
        return command_type in COMMAND_PERMISSIONS and self.may(COMMAND_PERMISSIONS[command_type])

    def require(self, permission: Permission) -> None:
        if not self.may(permission):
            raise Refused(403, f"This {self.role} token may not {permission}.")

    def require_workspace(self, named: object, field: str = "workspace") -> None:
        """A request need not name a workspace, but one that it names must be the token's."""
        if named is None:
            return
        if isinstance(named, bool) or not isinstance(named, str | int) or named == "":
            raise Refused(422, f"`{field}` must be text that is not empty.", field)
        if str(named) != self.workspace:
            raise Refused(403, f"This token is for the workspace {self.workspace}, and `{field}` names another.", field)
