import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from inference import executor
from inference.config import EngineConfig
from inference.engine import Engine
from inference.errors import CheckpointUnavailable, InferenceFailed
from tests.examples import BODY, read
from tests.live import eventually
from tests.tiny import write_checkpoint


def network_processes(parent=None):
    children = psutil.Process(parent).children()
    return [c for c in children if c.status() != psutil.STATUS_ZOMBIE and "inference.network.child" in c.cmdline()]


def logits(engine, model="english"):
    (result,) = engine.decide(read(BODY | {"model": model})).results
    return [answer.logits for answer in result.answers.values()]


@pytest.fixture
def start(bundle):
    """Starts an engine on its default host."""
    engines = []

    def start(**fields):
        defaults = {"bundle": str(bundle), "device": "cpu", "precision": "fp32", "preload": False, "threads": 1}
        engines.append(Engine(EngineConfig(**defaults | fields)))
        return engines[-1]

    yield start
    for engine in engines:
        engine.stop()
    assert not network_processes()


def test_answers_as_this_process_would_and_outlasts_a_groups_signals(start, make_engine):
    engine = start()
    assert logits(engine) == logits(make_engine())
    (child,) = network_processes()
    child.send_signal(signal.SIGTERM)
    child.send_signal(signal.SIGINT)
    assert logits(engine, "multilingual") == logits(make_engine(), "multilingual")
    assert network_processes() == [child]


def test_a_crash_fails_its_pass_and_no_later_one(start):
    engine = start()
    before = logits(engine)
    (child,) = network_processes()
    child.suspend()
    with ThreadPoolExecutor(1) as pool:
        caught = pool.submit(logits, engine)
        eventually(lambda: engine._executor._busy_since)
        child.kill()
        assert isinstance(caught.exception(), InferenceFailed)
    assert logits(engine) == before


def test_a_stuck_process_is_replaced(start, monkeypatch):
    engine = start()
    before = logits(engine)
    network_processes()[0].suspend()
    with monkeypatch.context() as patch:
        patch.setattr(executor, "STUCK_SECONDS", 0)
        with pytest.raises(InferenceFailed, match="stuck"):
            logits(engine)
    assert logits(engine) == before


def test_unloading_everything_ends_the_process(start):
    engine = start(idle_unload_seconds=0.05, max_loaded=1)
    before = logits(engine)
    eventually(lambda: not network_processes())
    assert logits(engine) == before


def test_a_checkpoints_fault_keeps_its_message(start, tmp_path):
    write_checkpoint(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(CheckpointUnavailable, match="cut short or corrupt"):
        logits(start(bundle=str(tmp_path)))


def test_the_process_ends_with_a_killed_parent():
    script = "from inference.hosts import ProcessHost; h = ProcessHost(1); print(h.place('cpu', 'fp32')); input()"
    with subprocess.Popen([sys.executable, "-uc", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        assert b"cpu" in parent.stdout.readline()
        (child,) = network_processes(parent.pid)
        parent.kill()
    eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
