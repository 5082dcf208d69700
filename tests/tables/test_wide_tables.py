"""The work on a wide table must grow linearly with its column count."""

import random
import sys

import pytest

from connectionlens.model.table import Table
from connectionlens.tables.constraints import suggest_dependencies
from connectionlens.tables.linkage.linker import link_tables
from connectionlens.tables.preparation.profiling import profile_table


def count_calls(function, column_count):
    """Return the number of function calls, which measures work independently of machine load."""
    rng = random.Random(0)
    words = [
        f"{a}{b} {b}{a}"
        for a in ("ka", "lo", "mi", "nu", "pe", "ri")
        for b in ("ber", "dal", "fon", "gus", "hit")
    ]
    table = Table("wide", {f"c{index}": rng.choices(words, k=30) for index in range(column_count)})
    call_count = 0

    def count_call(frame, event, argument):
        nonlocal call_count
        call_count += 1

    sys.setprofile(count_call)
    try:
        function(table)
    finally:
        sys.setprofile(None)
    return call_count


@pytest.mark.parametrize("function", [profile_table, link_tables, suggest_dependencies])
def test_call_count_is_linear_in_column_count(function):
    count_calls(function, 3)
    assert count_calls(function, 280) <= 5 * count_calls(function, 70)
