import numpy as np
import pytest

from connectionlens.model.table import Table


@pytest.fixture
def people():
    """A synthetic table in which weight depends on height, and class on weight."""
    rng = np.random.default_rng(1)
    height = rng.normal(170, 10, 120)
    weight = height - 100 + rng.normal(0, 1, 120)
    columns = {
        "id": [f"{n:03}" for n in range(120)],
        "height": [f"{x:.1f}" for x in height],
        "weight": [f"{x:.1f}".replace(".", ",") for x in weight],
        "town": [str(town) for town in rng.choice(["Lyon", "Orléans", "Brest"], 120)],
        "class": ["heavy" if x > 70 else "light" for x in weight],
    }
    for row in range(0, 120, 5):
        columns["weight"][row] = "N/A" if row % 2 else ""
    columns["town"][3] = ""
    columns["class"][7] = ""
    return Table("people", columns)
