from inference.checkpoints.base import Network, NetworkLoader, Placement
from inference.network import devices


class LocalHost:
    """Runs networks in the calling process, under its GIL."""

    def __init__(self, threads: int | None = None) -> None:
        self._threads = threads

    def start(self) -> None:
        pass

    def place(self, device: str, precision: str) -> Placement:
        return devices.place(device, precision)

    def load(self, loader: NetworkLoader, placement: Placement) -> Network:
        devices.use_threads(self._threads)  # here, because the count belongs to the calling thread
        return loader(placement)

    def release(self) -> None:
        devices.release_memory()

    def stop(self) -> None:
        pass
