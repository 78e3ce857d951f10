"""The weights in memory. Only the worker changes them; any thread may read `status`."""

import logging
import time
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from inference.checkpoints.base import Checkpoint, Network, Placement
from inference.config import EngineConfig
from inference.errors import DeviceOutOfMemory
from inference.hosts import Host
from inference.results import ResidentStatus

logger = logging.getLogger(__name__)


@dataclass
class Resident:
    checkpoint: Checkpoint
    network: Network
    cpu_copy: Network | None = None
    used_at: float = 0.0


class Residents:
    def __init__(self, config: EngineConfig, host: Host) -> None:
        self._config, self._host = config, host
        self._loaded: dict[str, Resident] = {}  # replaced and never changed, so that readers need no lock
        self._fallbacks: Counter[str] = Counter()
        self._fallback_reasons: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self._loaded)

    @property
    def status(self) -> dict[str, ResidentStatus]:
        return {
            name: ResidentStatus(
                resident.checkpoint.snapshot.revision,
                resident.network.device,
                resident.network.precision,
                self._fallbacks[name],
                self._fallback_reasons.get(name),
            )
            for name, resident in self._loaded.items()
        }

    @cached_property
    def placement(self) -> Placement:
        preference = self._config.device
        placement = self._host.place(preference, self._config.precision)
        if preference not in ("auto", placement.device):
            logger.warning("LAYA_DEVICE is %s, which this machine does not have, so the CPU is used", preference)
        return placement

    def find(self, checkpoint: Checkpoint) -> Network | None:
        resident = self._loaded.get(checkpoint.name)
        return resident.network if resident and resident.checkpoint is checkpoint else None

    def use(self, checkpoint: Checkpoint) -> Network:
        if self.find(checkpoint) is None:
            self._load(checkpoint)
        resident = self._loaded[checkpoint.name]
        resident.used_at = time.monotonic()
        return resident.network

    def cpu_copy(self, checkpoint: Checkpoint) -> Network:
        resident = self._loaded[checkpoint.name]
        resident.cpu_copy = resident.cpu_copy or self._load_on_cpu(checkpoint)
        return resident.cpu_copy

    def note_fallback(self, name: str, reason: str) -> None:
        logger.warning("A request to %s is retried on the CPU: %s", name, reason)
        self._fallbacks[name] += 1
        self._fallback_reasons[name] = reason

    def unload(self, *names: str) -> None:
        logger.info("Unloading %s", ", ".join(names))
        self._loaded = {name: resident for name, resident in self._loaded.items() if name not in names}
        self._host.release()

    def _load(self, checkpoint: Checkpoint) -> None:
        most = self._config.max_loaded and max(self._config.max_loaded, len(self._config.preloaded))
        if most and len(self._loaded) >= most:
            self.unload(min(self._loaded, key=lambda name: self._loaded[name].used_at))
        started = time.perf_counter()
        try:
            network = self._host.load(checkpoint.loader, self.placement)
        except DeviceOutOfMemory as error:
            logger.warning(
                "%s does not fit on %s, and will run on the CPU: %s", checkpoint.name, self.placement.device, error
            )
            network = self._load_on_cpu(checkpoint)
        self._loaded = self._loaded | {checkpoint.name: Resident(checkpoint, network)}
        seconds = time.perf_counter() - started
        logger.info("Loaded %s on %s in %s, in %.1f s", checkpoint.name, network.device, network.precision, seconds)

    def _load_on_cpu(self, checkpoint: Checkpoint) -> Network:
        placement = self._host.place("cpu", "fp32" if self._config.precision == "fp32" else "auto")
        return self._host.load(checkpoint.loader, placement)
