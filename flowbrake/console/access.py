"""Who is asking, and what they may do. The tables here are the whole of the access rules."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Final

from flowbrake.console.errors import Refused
from flowbrake.processors.model.limits import MAX_ID_LENGTH

NO_WORKSPACE: Final = ""
"""No tenant can have this name. The engine files what it says of the platform under it."""
PLATFORM_SET: Final = "platform.set"
WORKSPACE_DELETE: Final = "workspace.delete"


class Role(StrEnum):
    OWNER = "owner"
    ADMIN = "admin"
    AGENT = "agent"
    HOST = "host"
    OPERATOR = "operator"


class Grant(StrEnum):
    """What an agent or a host may be trusted with beyond its role."""

    CANCEL = "cancel"
    PUBLISH = "publish"
    ERASE = "erase"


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
    ERASE = "erase a record or a party"
    DELETE_WORKSPACE = "delete the workspace"
    MANAGE_TOKENS = "manage tokens"
    RUN_PLATFORM = "list the workspaces, or read or set the platform"


_AGENT: Final = frozenset({Permission.READ, Permission.READ_STEPS, Permission.START, Permission.SAVE_DRAFTS})

ROLE_PERMISSIONS: Final = {
    Role.OPERATOR: frozenset(Permission),
    Role.OWNER: frozenset(Permission) - {Permission.RUN_PLATFORM},
    Role.ADMIN: _AGENT | {Permission.PUBLISH, Permission.CANCEL, Permission.OPERATE, Permission.ERASE},
    Role.AGENT: _AGENT,
    Role.HOST: frozenset({Permission.POST_EVENTS, Permission.READ_STEPS}),
}

GRANT_PERMISSIONS: Final = {
    Grant.CANCEL: Permission.CANCEL,
    Grant.PUBLISH: Permission.PUBLISH,
    Grant.ERASE: Permission.ERASE,
}
ROLE_GRANTS: Final = {Role.AGENT: frozenset(Grant), Role.HOST: frozenset({Grant.ERASE})}
ROLES_FOR_ALL_WORKSPACES: Final = (Role.OPERATOR, Role.HOST)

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
    "workspace.pause": Permission.OPERATE,
    "workspace.resume": Permission.OPERATE,
    "record.erase": Permission.ERASE,
    WORKSPACE_DELETE: Permission.DELETE_WORKSPACE,
    PLATFORM_SET: Permission.RUN_PLATFORM,
}

# The engine knows the operator by this tag, so no other role may have it.
SOURCE_TAGS: Final = {
    Role.OPERATOR: "operator",
    Role.OWNER: "user",
    Role.ADMIN: "user",
    Role.AGENT: "ai",
    Role.HOST: "api",
}


@dataclass(frozen=True)
class Principal:
    """A token, without its secret."""

    id: str
    workspace: str
    """Where it acts. A token for all workspaces has the one that its request names, or else `NO_WORKSPACE`."""
    role: Role
    grants: frozenset[Grant]
    name: str
    created: int
    """Milliseconds since the epoch."""
    all_workspaces: bool = False

    @property
    def is_across(self) -> bool:
        """Whether it is for all workspaces, and its request names none."""
        return self.all_workspaces and self.workspace == NO_WORKSPACE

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

    def naming(self, named: object, field: str = "workspace") -> "Principal":
        """This token in the workspace that a request names, if it names one. Only one that `is_across` has a choice."""
        if named is None:
            return self
        if isinstance(named, bool) or not isinstance(named, str | int) or named == "":
            raise Refused(422, f"`{field}` must be text that is not empty.", field)
        if str(named) == self.workspace:
            return self
        if not self.all_workspaces:
            raise Refused(403, f"This token is for the workspace {self.workspace}, and `{field}` names another.", field)
        if not self.is_across:
            raise Refused(
                422, f"This request is for the workspace {self.workspace}, and `{field}` names another.", field
            )
        if len(str(named)) > MAX_ID_LENGTH:
            raise Refused(422, f"`{field}` may have {MAX_ID_LENGTH} characters at most.", field)
        return replace(self, workspace=str(named))

    def within(self, named: object = None) -> "Principal":
        """As `naming`, for what can be done only in one workspace."""
        principal = self.naming(named)
        if principal.is_across:
            raise Refused(422, "This token is for all workspaces, so `workspace` must name one.", "workspace")
        return principal
