from connectionlens.cli.output import pad_column


def test_pad_column_aligns_long_cells_and_ignores_outliers():
    paths = ["source", *(f"/{'directory/' * 8}{'x' * length}.csv" for length in (1, 9, 20))]
    assert set(map(len, pad_column(paths))) == {len(paths[-1])}
    assert list(map(len, pad_column(["value", "N/A", "none", "x" * 500]))) == [5, 5, 5, 500]
