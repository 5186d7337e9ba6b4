"""What the sandbox raises."""


class SandboxError(Exception):
    """The message is meant for the person at the terminal."""


class ApiError(SandboxError):
    """The API server refused a request, or, with code 0, could not be reached."""

    def __init__(self, code: int, reason: str, message: str) -> None:
        super().__init__(f"{reason}: {message}")
        self.code = code
        self.reason = reason
        self.message = message


class WaitTimeoutError(SandboxError, AssertionError):
    """A condition did not come true in time."""
