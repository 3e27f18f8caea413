import pytest

from parasim import InputError
from parasim.files import read_json, write_file


def test_a_code_fence_is_passed_over_and_lines_keep_their_numbers(tmp_path):
    (tmp_path / "a.json").write_bytes(b'\r\n```json\r\n{"a": 1}\r\n```\r\n')
    assert read_json(tmp_path / "a.json") == {"a": 1}
    (tmp_path / "a.json").write_text("\n```json\n{a}\n```")
    with pytest.raises(InputError, match="line 3, column 2"):
        read_json(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": [1,\n]}', "remove the comma before ]"),
        ('{"a": 1 // one\n}', "cannot hold comments"),
        ("{'a': 1}", "double quotes"),
        ("{“a”: 1}", "double quotes"),
        (" \n", "empty"),
    ],
)
def test_the_usual_slips_in_json_are_named(tmp_path, text, cause):
    (tmp_path / "a.json").write_bytes(text.encode())
    with pytest.raises(InputError, match=cause):
        read_json(tmp_path / "a.json")


@pytest.mark.parametrize("path", ["", ".", "/"])
def test_a_path_without_a_name_is_not_written(path):
    with pytest.raises(InputError, match="does not name a file"):
        write_file(path, "text")
