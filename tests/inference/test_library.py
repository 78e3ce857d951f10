import shutil
from types import SimpleNamespace

import pytest

from inference.checkpoints import library as library_module
from inference.checkpoints.library import Library
from inference.config import EngineConfig
from inference.errors import CheckpointUnavailable
from tests.hub import mock_hub


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(library_module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def refusal(library, name="english"):
    with pytest.raises(CheckpointUnavailable) as raised:
        library.open(name).result()
    return raised.value


def test_a_checkpoint_is_opened_once(bundle):
    library = Library(EngineConfig(bundle=str(bundle)))
    assert library.peek("english") is None
    first, second = library.open("english"), library.open("english")
    assert first.result() is second.result() is library.peek("english")


def test_attempts_slow_down_to_a_limit(tmp_path, clock):
    library, delays = Library(EngineConfig(bundle=str(tmp_path))), []
    for _ in range(8):
        delays.append(refusal(library).retry_after)
        clock.now += delays[-1]
    assert delays == [5, 10, 20, 40, 80, 160, 300, 300]


def test_restored_files_are_found_at_the_next_attempt(bundle, tmp_path, clock):
    library = Library(EngineConfig(bundle=str(tmp_path / "bundle")))
    delay = refusal(library).retry_after
    shutil.copytree(bundle, tmp_path / "bundle")
    clock.now += delay - 1
    assert refusal(library).retry_after == 1
    clock.now += 1
    assert library.open("english").result().name == "english"
    assert "english" in library.errors
    library.loaded("english")
    assert not library.errors


def test_a_refused_bundle_is_explained_once(tmp_path, monkeypatch, clock, caplog):
    library = Library(EngineConfig(bundle="acme/laya"))
    with mock_hub(tmp_path, monkeypatch) as hub:
        hub.refusal = 403
        for name in ["english", "multilingual", "typed-decisions"] * 2:
            refusal(library, name)
            clock.now += 5
    told = [record.getMessage() for record in caplog.records if record.name == library_module.__name__]
    assert ["403 Forbidden" in line and "LAYA_BUNDLE" in line for line in told] == [True, False, False]


def test_digests_apply_by_name(bundle):
    wrong = {"english": {"model.safetensors": "0" * 64}}
    library = Library(EngineConfig(bundle=str(bundle), sha256_digests=wrong))
    assert "LAYA_SHA256_DIGESTS" in refusal(library).cause
    assert library.open("multilingual").result().name == "multilingual"
