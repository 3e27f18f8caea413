import pytest

from parasim import InputError
from parasim.io.tables import read_table

COLUMNS = {"name": ["Name"], "time": ["Time (us)", "Duration"], "note": ["Note"]}


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "my täble.csv"
    path.write_bytes(text.encode(encoding))
    return [(row.text("name"), row.number("time")) for row in read_table(path, COLUMNS, optional=["note"])]


@pytest.mark.parametrize(
    "text",
    [
        'Name,Time (us)\n"a,b",1234.5\nc,0.125\n',
        "\ufeffMy results\r\n\r\nNAME;time (µs);\r\na,b;1.234,5;\r\n;;\r\nc;0,125;\r\n",
        "Duration\tName\n1 234,5\ta,b\nDuration\tName\n1,25E-01\tc",
        'Name, Time (%), Time (us)\n"a,b", 9, "1,234.5"\nc, 9, .125\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert (
        read(tmp_path, text)
        == read(tmp_path, text.lstrip("\ufeff"), "utf-16")
        == [("a,b", 1234.5), ("c", 0.125)]
    )


def test_other_numbers_tell_what_a_mark_means(tmp_path):
    assert read(tmp_path, "Name;Duration\na;1,234\nb;0,5")[0] == ("a", 1.234)
    assert read(tmp_path, "Name;Duration\na;1,234\nb;0.5")[0] == ("a", 1234)
    assert read(tmp_path, "Name;Duration\na;1.234\nb;0,5")[0] == ("a", 1234)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Name,Size\na,1", r"lacks these columns: 'Time \(us\)' or 'Duration'"),
        ("Name,Duration\n", "no rows"),
        ("Name,Duration\n\na,fast", "line 3, column 'Duration': expected a number"),
        ("Name,Duration\na,nan", "expected a number"),
        ("Name,Duration\na", "expected a number"),
        ("Name,Duration\na,1,5", "line 2: 3 cells"),
        ("Name;Duration\na;1,234", "decimal comma or thousands"),
        ("Name;Duration\na;0,5\nb;0.5", "line 3"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
