import pytest
from google.protobuf import text_format

import parasim
from graphs import UNUSUAL_TEXT
from parasim import InputError
from parasim.graph import paragraph_pb2
from parasim.graph.io import read_graph, write_graph
from parasim.graph.text_parser import parse_graph
from parasim.graph.text_printer import format_graph


def read_by_protobuf(text, folder):
    path = folder / "by_protobuf.pb"
    path.write_bytes(text_format.Parse(text, paragraph_pb2.GraphProto()).SerializeToString())
    return read_graph(path)


def test_unusual_text_means_what_it_means_to_protobuf(tmp_path):
    graph = parse_graph(UNUSUAL_TEXT)
    assert graph == read_by_protobuf(UNUSUAL_TEXT, tmp_path)
    assert graph.name == 'café Aé\n"#µ'
    assert read_by_protobuf(format_graph(graph), tmp_path) == graph


def test_the_originals_files_are_written_back_byte_for_byte(test_data, tmp_path):
    paths = [
        *(test_data / "reference/graphs").rglob("*.textproto"),
        *test_data.glob("reference/graphs/*/*.pb"),
    ]
    paths += (test_data / "upstream/supersim_example").glob("*.pb")
    assert len(paths) > 30
    for path in paths:
        write_graph(read_graph(path), tmp_path / path.name)
        assert (tmp_path / path.name).read_bytes() == path.read_bytes(), path


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('name: "g"\nentry_subrutine {}', "line 2, column 1: unknown field .* mean 'entry_subroutine'"),
        ('entry_subroutine {\n  name: "main"\n', "line 3, column 1: .* or '}', not the end of the file"),
        ("processor_id: 1.5", "line 1, column 15: expected a whole number"),
        ("processor_id: 9223372036854775808", "expected a number from"),
        ("processor_id 1", "column 14: expected ':'"),
        ('name: "a\nprocessor_id: 1', "line 1, column 7: this string does not end"),
        (r'name: "\q"', "bad backslash escape"),
        ('name: "a" name: "b"', "column 11: name is given twice"),
        ("entry_subroutine { execution_probability: 0,5 }", "column 45: expected a field's name"),
        ("entry_subroutine {" + "instructions { inner_subroutines {" * 999, "nest deeper"),
        ("", "no entry_subroutine"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_name_the_place(tmp_path, text, message):
    (tmp_path / "g.textproto").write_text(text)
    with pytest.raises(InputError, match=f"g.textproto: .*{message}"):
        parasim.load(tmp_path / "g.textproto")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_saved_on_windows(tmp_path, encoding):
    path = tmp_path / "é 100%.TEXTPROTO"
    path.write_text(UNUSUAL_TEXT, encoding=encoding, newline="\r\n")
    assert parasim.load(path) == parse_graph(UNUSUAL_TEXT)


def test_text_in_a_binary_file_is_named(tmp_path):
    (tmp_path / "g.pb").write_text(format_graph(parasim.workloads.allreduce(2, 8)))
    with pytest.raises(InputError, match=r"must end in \.textproto"):
        parasim.load(tmp_path / "g.pb")


def test_a_file_a_rank(test_data, tmp_path):
    graphs = parasim.load(test_data / "reference/graphs/allreduce4/graph.%d.textproto")
    assert [graph.processor_id for graph in graphs.values()] == [0, 1, 2, 3]
    paths = graphs.write(tmp_path / "100%d")
    pattern = tmp_path / "100%d" / "graph.%d.pb"
    assert parasim.load(pattern) == graphs

    paths[3].unlink()
    with pytest.raises(InputError, match=r"rank 3, but there is no .*graph\.3\.pb"):
        parasim.load(pattern)
    paths[3].write_bytes(paths[2].read_bytes())
    with pytest.raises(InputError, match="graph of rank 2, not that of rank 3"):
        parasim.load(pattern)


@pytest.mark.parametrize(
    ("name", "message"), [("g.%d.pb", "no such files"), ("g.pb", "No such file"), ("", "Is a directory")]
)
def test_absent_files(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        parasim.load(tmp_path / name)
