"""PostgreSQL, Redis and the nginx example, each on a loopback port and in a temporary folder of its own."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

NGINX_EXAMPLE = Path(__file__).parent.parent / "deploy/nginx.conf"
START_SECONDS = 60


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def find_program(name: str) -> str | None:
    """Debian keeps PostgreSQL's programs, and nginx, off a user's PATH."""
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(folders))


def program(name: str) -> str:
    if not (found := find_program(name)):
        raise SystemExit(f"{name} is not installed")
    return found


@dataclass
class Service:
    folder: Path
    user: str | None = None
    port: int = field(default_factory=free_port)
    url: str = ""
    command: Sequence[str | Path] = ()
    probe: Callable[[], bool] = lambda: True  # for a service that listens before it is ready
    process: subprocess.Popen[bytes] = field(init=False)

    def start(self) -> None:
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, cwd=self.folder, user=self.user, stdout=log, stderr=log)
        deadline = time.monotonic() + START_SECONDS
        while not (self._listens() and self.probe()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                raise SystemExit(f"{self.command[0]} did not start:\n{(self.folder / 'log').read_text()[-2000:]}")
            time.sleep(0.05)

    def stop(self) -> None:
        self.process.send_signal(signal.SIGINT)  # to all three, this means stop without waiting for clients
        self.process.wait(START_SECONDS)

    def _listens(self) -> bool:
        with socket.socket() as link:
            return link.connect_ex(("127.0.0.1", self.port)) == 0


@contextmanager
def _running(service: Service) -> Iterator[Service]:
    service.start()
    try:
        yield service
    finally:
        service.stop()


@contextmanager
def postgresql() -> Iterator[Service]:
    with tempfile.TemporaryDirectory() as folder:
        service = Service(Path(folder), user="nobody" if os.geteuid() == 0 else None)  # it refuses to run as root
        if service.user:
            shutil.chown(folder, service.user)
        create = [program("initdb"), "--username=laya", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "-N"]
        subprocess.run([*create, "data"], cwd=folder, user=service.user, check=True, stdout=subprocess.DEVNULL)
        where = ["-h", "127.0.0.1", "-p", str(service.port)]
        service.url = f"postgres://laya@127.0.0.1:{service.port}/postgres"
        service.command = [program("postgres"), "-D", "data", "-k", folder, *where]
        service.probe = lambda: subprocess.run([program("pg_isready"), "-q", "-d", service.url]).returncode == 0
        with _running(service):
            yield service


@contextmanager
def redis() -> Iterator[Service]:
    with tempfile.TemporaryDirectory() as folder:
        service = Service(Path(folder))
        service.url = f"redis://127.0.0.1:{service.port}/0"
        service.command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(service.port), "--save", ""]
        with _running(service):
            yield service


@contextmanager
def nginx(first: int, second: int) -> Iterator[Service]:
    """The example, in front of two ports. Its self-signed certificate is `cert.pem` in its folder."""
    with tempfile.TemporaryDirectory() as folder:
        service = Service(Path(folder))
        certify = "req -x509 -newkey rsa:2048 -nodes -days 1 -keyout key.pem -out cert.pem -subj /CN=127.0.0.1"
        names = ["-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run([program("openssl"), *certify.split(), *names], cwd=folder, check=True, capture_output=True)
        site = NGINX_EXAMPLE.read_text()
        for example, actual in {
            "127.0.0.1:8000 ": f"127.0.0.1:{first} ",
            "127.0.0.1:8001 ": f"127.0.0.1:{second} ",
            "listen 443": f"listen 127.0.0.1:{service.port}",
            "/etc/ssl/laya": folder,
        }.items():
            site = site.replace(example, actual)
        spools = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        main = f"daemon off; pid pid; error_log stderr; events {{}} http {{ access_log off; {spools}\n{site}}}"
        (service.folder / "nginx.conf").write_text(main)
        service.folder.chmod(0o755)  # under root, its workers run as nobody
        service.url = f"https://127.0.0.1:{service.port}/laya"
        service.command = [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with _running(service):
            yield service
