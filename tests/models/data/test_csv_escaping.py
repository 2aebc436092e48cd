import csv
import io

import pyarrow as pa

from occupancy_models.data.csv_escaping import serialise_csv


def test_serialise_csv_escapes_formulas_but_not_numbers():
    rows = [{"species": text, "estimate": -1.5} for text in ("=1+1", "@SUM(A1)", "-2", 'a "wren", perhaps')]
    cells = list(csv.reader(io.StringIO(serialise_csv(pa.Table.from_pylist(rows)).decode())))[1:]
    assert cells == [[text, "-1.5"] for text in ("'=1+1", "'@SUM(A1)", "'-2", 'a "wren", perhaps')]
