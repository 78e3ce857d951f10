"""The ways in which a decision can fail."""


class EngineError(Exception):
    pass


class InvalidRequest(EngineError):
    """The caller's mistake. The message is written for them."""


class CheckpointError(EngineError):
    """A checkpoint's files cannot be fetched or read. The message is written for the operator."""


class DownloadFailed(CheckpointError):
    pass


class CheckpointUnavailable(EngineError):
    def __init__(self, name: str, cause: str, retry_after: float) -> None:
        super().__init__(f"{name}: {cause}")
        self.name, self.cause, self.retry_after = name, cause, retry_after


class DeviceOutOfMemory(EngineError):
    """An accelerator ran out of memory, which the CPU may not."""


class InferenceFailed(EngineError):
    pass


class CallerLeft(EngineError):
    pass


def quoted(text: str, most: int = 80) -> str:
    """A caller's text as it may appear in a message: short, on one line and encodable."""
    return repr(text if len(text) <= most else text[:most] + "…")
