import pytest
from django.apps import apps
from django.test import Client
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from decisions.books import Books
from inference.apps import use_engine
from inference.config import EngineConfig
from inference.engine import Engine
from tests import databases

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
hypothesis_settings.load_profile("seeded")


def pytest_sessionfinish():
    databases.drop_all()


@pytest.fixture(autouse=True)
def books():
    """The process's books for the length of a test. Starting them, as the gate does, needs `transactional_db`."""
    books = apps.get_app_config("decisions").books = Books()
    yield books
    books.stop()


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    from tests.tiny import write_bundle  # imports torch, which many tests never need

    return write_bundle(tmp_path_factory.mktemp("bundle"))


@pytest.fixture
def make_engine(bundle):
    """Builds engines on the tiny bundle, from any fields of `EngineConfig`, and stops them afterwards."""
    from inference.network.local import LocalHost  # saves a process for each test; live servers have the real one

    engines = []

    def make(**fields):
        defaults = {"bundle": str(bundle), "device": "cpu", "precision": "fp32", "preload": False}
        engines.append(Engine(EngineConfig(**defaults | fields), LocalHost(threads=1)))
        return engines[-1]

    yield make
    for engine in engines:
        engine.stop()


@pytest.fixture
def engine(make_engine):
    """The process's engine for the length of a test."""
    engine = make_engine()
    use_engine(engine)
    return engine


@pytest.fixture
def api(engine, db):
    """A loopback caller of the API, without the gate: `api.post(path, body, "application/json")`."""
    return Client(headers={"host": "localhost"})
