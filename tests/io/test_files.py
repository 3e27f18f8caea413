import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from parasim import InputError
from parasim.io.files import decode_text, read_json, read_text, write_file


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
def test_the_usual_mistakes_in_json_are_named(tmp_path, text, cause):
    (tmp_path / "a.json").write_bytes(text.encode())
    with pytest.raises(InputError, match=cause):
        read_json(tmp_path / "a.json")


@pytest.mark.parametrize("path", ["", ".", "/"])
def test_a_path_without_a_name_is_not_written(path):
    with pytest.raises(InputError, match="does not name a file"):
        write_file(path, "text")


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff") | st.sampled_from("1 µ©€“,\n\x1b"))
)
@example("1 µs")
@example("©")
@example("# coding: cp1252\né")
def test_text_reads_back_from_each_encoding(text):
    for data in (
        text.encode(),
        text.encode("utf-8-sig"),
        text.encode("utf-16"),
        f"\ufeff{text}".encode("utf-16-be"),
    ):
        assert decode_text(data) == text


def test_each_character_of_windows_1252_reads_back():
    for character in bytes(range(256)).decode("cp1252", "ignore"):
        assert decode_text(f"{character} €".encode("cp1252")) == f"{character} €"


def test_a_comment_in_another_encoding_does_not_keep_a_file_shut(tmp_path):
    (tmp_path / "a.txt").write_bytes("a b # 「リンク」\nb c".encode("shift_jis"))
    assert [line[:3] for line in read_text(tmp_path / "a.txt").split("\n")] == ["a b", "b c"]


def test_a_binary_file_is_not_text(tmp_path):
    (tmp_path / "a.bin").write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match="not a text file"):
        read_text(tmp_path / "a.bin")
