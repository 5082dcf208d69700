import pytest

from tests.helpers import write_files


@pytest.fixture
def load_csv(lens, typed, tmp_path):
    """Writes `rows` of (person, company) to the file `name`, and loads it without a model."""

    def load(name, *rows, **options):
        lines = ["person,company", *map(",".join, rows)]
        return lens.load(write_files(tmp_path, {name: "\n".join(lines)}) / name, rules=typed, **options)

    return load
