import pytest

from connectionlens.extraction import Extractor


@pytest.fixture(scope="session")
def extractor():
    """An extractor with the default model and engine."""
    return Extractor({}, "compiled", thread_count=1)
