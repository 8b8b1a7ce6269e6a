"""The ways in which the console says no."""


class Refused(Exception):
    """A request can't be met. `detail` is a sentence for the caller, and `field` the part of the request at fault."""

    def __init__(self, status: int, detail: str, field: str | None = None) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail
        self.field = field


class Elsewhere(Exception):
    """The page that was asked for is at another address."""

    def __init__(self, address: str) -> None:
        super().__init__(address)
        self.address = address


class CannotServe(Exception):
    """A setting, file, port or broker can't be used. The message is one sentence for an operator."""
