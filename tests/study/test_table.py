import csv
import json

import pytest

from parasim import InputError
from parasim.study.results.table import aggregate, read_results


def test_names_stay_text_in_a_spreadsheet_and_come_back_unchanged(tmp_path):
    names = ["=1+1", " @x", "-2", "'=3", "'quoted", "NA", "007", 'a,"b"\nc', "é"]
    rows = [{"workload": name, "bytes": 1e7, "finish_mean_s": 0.1 + 0.2} for name in names]
    (tmp_path / "series.json").write_text(json.dumps(rows))
    aggregate([tmp_path / "series.json"], tmp_path / "results.csv")

    with (tmp_path / "results.csv").open(newline="", encoding="utf-8") as file:
        written = list(csv.DictReader(file))
    assert not any(row["workload"].lstrip()[0] in "=+-@" for row in written)
    assert written[0]["bytes"] == "10000000"
    table = read_results(tmp_path / "results.csv")
    assert list(table["workload"]) == names
    assert set(table["finish_mean_s"]) == {0.1 + 0.2}


def test_results_carry_their_format_version_and_a_newer_one_is_refused(tmp_path):
    (tmp_path / "series.json").write_text('[{"workload": "mine", "bytes": 8}]')
    path = tmp_path / "results.csv"
    aggregate([tmp_path / "series.json"], path)
    assert read_results(path).workload.tolist() == ["mine"]
    assert path.read_text().splitlines()[0].endswith(",format_version")
    path.write_text(path.read_text().replace(",1\n", ",2\n"))
    with pytest.raises(InputError, match="format_version 1"):
        read_results(path)
