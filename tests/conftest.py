from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings

import connectionlens
from connectionlens.storage.database import Database
from tests.helpers import TYPED_RULES, write_files

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """Return the directory of real corpora, which is not part of the repository."""
    directory = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the real corpora are not beside this checkout")
    return directory


@pytest.fixture(scope="session")
def _server(tmp_path_factory):
    """Yield one embedded server for all tests, since creating one takes longer than most tests."""
    database = Database(str(tmp_path_factory.mktemp("server")))
    database.execute("ALTER SYSTEM SET fsync = off")
    database.execute("SELECT pg_reload_conf()")
    yield database
    database.close()


@pytest.fixture(scope="session")
def new_address(_server, tmp_path_factory):
    """Yield a function that creates an empty database and returns its `postgresql://` URL."""
    socket_directory, database_indices = _server.fetch_value("SHOW unix_socket_directories"), count()

    def create_database():
        name = f"test{next(database_indices)}"
        _server.execute(f"CREATE DATABASE {name}")
        return f"postgresql://lens@/{name}?host={socket_directory}"

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONNECTIONLENS_GRAPH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield create_database


@pytest.fixture
def lens(new_address):
    """Yield an empty graph."""
    with connectionlens.open(new_address()) as opened:
        opened.create()
        yield opened


@pytest.fixture(scope="session")
def sample_directory():
    return Path(__file__).resolve().parents[1] / "datasets" / "sample"


@pytest.fixture(scope="session")
def sample_address(new_address, sample_directory):
    """Return the URL of the sample investigation's graph, built with the real model. Tests must not change it."""
    address = new_address()
    with connectionlens.open(address) as opened:
        assert opened.load(sample_directory).complete
    return address


@pytest.fixture
def sample(sample_address):
    with connectionlens.open(sample_address) as opened:
        yield opened


@pytest.fixture(scope="session")
def typed(tmp_path_factory):
    """Return a rules file that types the fields `person` and `company`, and skips NER in all others."""
    return write_files(tmp_path_factory.mktemp("rules"), {"typed.toml": TYPED_RULES}) / "typed.toml"
