"""The three ways things go wrong, each with its own remedy."""


class FieldglassError(Exception):
    """The message names the cause and, where there is one, the fix."""


class SetupError(FieldglassError):
    """A setting, a part or a wire is wrong. Nothing works until a person mends it."""


class InputError(FieldglassError):
    """One file, packet or message is unusable. The others are not affected."""


class OutageError(FieldglassError):
    """Something we depend on is away for now. Keep the data and try again."""

    def __init__(self, message: str, retry_after_s: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s
