import random

import pytest

from connectionlens.model.dictionary_encoding import factorize


@pytest.mark.parametrize("cell_count", [0, 1, 7, 500])
def test_factorize_numbers_values_in_order_of_first_occurrence(cell_count):
    cells = random.Random(cell_count).choices(["", " ", "é", *map(str, range(40))], k=cell_count)
    values, codes = factorize(cells)
    assert values == list(dict.fromkeys(cells))
    assert [values[code] for code in codes] == cells
