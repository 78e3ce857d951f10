import logging

from decisions import metrics

logger = logging.getLogger(__name__)


class Trouble:
    """Whether a task that is tried again and again is failing. The log gets one line at each change."""

    def __init__(self, task: str) -> None:
        self._task, self._failing = task, False

    def failed(self, error: Exception) -> None:
        if not self._failing:
            cause = str(error).partition("\n")[0]  # further lines can quote a row
            logger.error("%s failed, and will be tried again: %s: %s", self._task, type(error).__name__, cause)
        self._set(failing=True)

    def worked(self) -> None:
        if self._failing:
            logger.info("%s works again", self._task)
        self._set(failing=False)

    def _set(self, *, failing: bool) -> None:
        self._failing = failing
        metrics.failing.labels(self._task).set(failing)
