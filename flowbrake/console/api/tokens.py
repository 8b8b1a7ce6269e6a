"""Routes by which an owner manages the tokens of their own workspace."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from flowbrake.console.access import Grant, Principal, Role
from flowbrake.console.api.shapes import problems
from flowbrake.console.context import ConsoleDep, Owner, SignedIn
from flowbrake.console.errors import Refused
from flowbrake.processors.model.clock import format_time

router = APIRouter(tags=["tokens"])


class TokenRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    role: Role = Field(description="Any but `operator`.")
    grants: list[Grant] = Field([], description="For an agent, or `erase` for a host.")
    name: str | None = Field(None, description="Who holds it, as the log will name them. By default, its id.")
    workspace: str | int | None = Field(None, description="The owner's, if given at all.")


class Token(BaseModel):
    id: str
    workspace: str | None = Field(description="Null if it is for all workspaces.")
    role: Role
    grants: list[Grant]
    name: str
    source: str = Field(description="The `source` of its commands.")
    created: str

    @classmethod
    def of(cls, token: Principal) -> "Token":
        return cls(
            id=token.id,
            workspace=None if token.all_workspaces else token.workspace,
            role=token.role,
            grants=sorted(token.grants),
            name=token.name,
            source=token.source,
            created=format_time(token.created),
        )


class NewToken(Token):
    token: str = Field(description="The secret. Only its hash is kept, so it is shown this once.")


class TokenList(BaseModel):
    items: list[Token]


@router.get("/me")
def describe_own_token(principal: SignedIn) -> Token:
    """The token that is asking. Open to every role."""
    return Token.of(principal)


@router.get("/tokens")
def list_tokens(console: ConsoleDep, owner: Owner) -> TokenList:
    """The workspace's tokens in force."""
    return TokenList(items=[Token.of(token) for token in console.tokens.live(owner.workspace)])


@router.post("/tokens", status_code=201)
def create_token(console: ConsoleDep, owner: Owner, wanted: TokenRequest) -> NewToken:
    """A new token for the owner's workspace."""
    owner.naming(wanted.workspace)
    token, secret = console.tokens.create(owner.workspace, wanted.role, wanted.grants, wanted.name)
    return NewToken(token=secret, **Token.of(token).model_dump())


@router.delete("/tokens/{token_id}", status_code=204, responses=problems(404, 409))
def revoke_token(console: ConsoleDep, owner: Owner, token_id: str) -> None:
    """Ends a token and its sessions, at once. The only owner token can't be revoked."""
    if not console.tokens.revoke_for(owner, token_id):
        raise Refused(404, "This workspace has no token in force with that id.", "token_id")
