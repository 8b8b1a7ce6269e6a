"""Why an execution stopped running, as the log tells it."""


class Verdict:
    """`detail` is a sentence for a person. `setting` is the guard's, as a file has it; `until` is when it ends."""

    __slots__ = ("detail", "label", "reason", "setting", "status", "timeline", "until")

    def __init__(
        self,
        status: str,
        reason: str | None,
        detail: str | None,
        setting: str | None = None,
        until: int | None = None,
    ) -> None:
        self.status = status
        self.reason = reason
        self.detail = detail
        self.setting = setting
        self.until = until
        self.timeline = status != "skipped"  # whether a record's timeline shows it
        self.label = status if reason is None else f"{status}/{reason}"
