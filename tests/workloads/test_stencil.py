from itertools import product

import pytest

import parasim
from parasim.workloads import stencil
from parasim.workloads.generators.grid_stencil import Stencil
from parasim.workloads.generators.halo_matrix import read_halo_matrix, write_halo_matrix
from parasim.workloads.generators.native_stencil import native_stencil


def messages_by_distance(grid, sizes):
    """The slow and obvious model: compare every pair of cells."""
    cells = [cell[::-1] for cell in product(*map(range, grid[::-1]))]
    messages = {}
    for (source, here), (destination, there) in product(enumerate(cells), repeat=2):
        gaps = [abs(a - b) for a, b in zip(here, there, strict=True)]
        if max(gaps) == 1:
            messages[source, destination] = sizes[sum(gaps) - 1]
    return messages


def listed(graph, opcode):
    return [(each, group) for each in graph.entry.walk() if each.opcode == opcode for group in each.groups]


@pytest.mark.parametrize("grid", [(4, 2, 2), (3, 3, 2), (2, 2, 3), (2, 3, 4), (1, 5, 2), (3, 2), (1, 1, 1)])
def test_neighbours_on_any_grid(grid):
    graph = stencil(grid, face_size=801, edge_size=80, corner_size=3)
    sent = {group[1:]: each.bytes_in for each, group in listed(graph, "sendrecv")}
    assert sent == messages_by_distance(grid, (801, 80, 3))
    halo = Stencil(grid=grid, face_size=801, edge_size=80, corner_size=3).halo(bytes_per_flit=8)
    flits = {(source, to): size for source, row in enumerate(halo) for to, size in row.items()}
    assert flits == messages_by_distance(grid, (101, 10, 1))


@pytest.mark.parametrize("grid", [(4, 0, 2), (2, 2, 2, 2), {2, 4}, "4x", (2.5, 2, 2), (1000, 1000, 1000)])
def test_bad_grids(grid):
    with pytest.raises(parasim.InputError):
        stencil(grid)


@pytest.mark.parametrize(
    "text",
    [
        "0,5,0\n1,0,2000\n0,7,0",
        "\ufeffHalo, run 3\r\n\r\n0;5,0;0;\r\n1;0;2e3;\r\n;;;\r\n0;7;0;\r\n",
        "# flits\n 0 5 0\n 1 0 2000.0\n 0 7 0\n",
        ",0,1,2\n0,0,5,0\n1,1,0,2000\n2,0,7,0\n",
        "0,1,2\n0,5,0\n1,0,2000\n0,7,0\n",
        'from\tr0\tr1\tr2\nr0\t0\t"5"\t0\nr1\t1\t0\t2000\nr2\t0\t7\t0\n',
    ],
)
def test_halo_matrix_as_people_save_it(tmp_path, text):
    (tmp_path / "halo.csv").write_bytes(text.encode())
    matrix = read_halo_matrix(tmp_path / "halo.csv")
    assert matrix == [{1: 5}, {0: 1, 2: 2000}, {1: 7}]
    write_halo_matrix(matrix, tmp_path / "clean.csv")
    assert (tmp_path / "clean.csv").read_text() == "0,5,0\n1,0,2000\n0,7,0\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,1,0\n1,0\n0,1,0", "line 2: 2 values in a table of 3 rows"),
        ("0,1\n-1,0", "line 2: '-1' is not a whole number"),
        ("0,1.5\n1,0", "line 1: '1.5' is not a whole number"),
        ("0;1.000\n1;0", "line 1: '1.000' may be in thousands"),
        ("#N/A,1\n1,0", "line 1: '#N/A' is not"),
        ("a,b\n", "no row of numbers"),
    ],
)
def test_bad_halo_matrices(tmp_path, text, message):
    (tmp_path / "halo.csv").write_text(text)
    with pytest.raises(parasim.InputError, match=f"halo.csv: .*{message}"):
        read_halo_matrix(tmp_path / "halo.csv")


LOPSIDED = [{1: 2, 2: 3, 4: 2}, {2: 3}, {}, {0: 1, 2: 3}, {3: 9}]


@pytest.mark.parametrize(("send_order", "peers"), [("ascending", [1, 2, 4]), ("descending", [4, 2, 1])])
def test_native_stencil_sends_the_matrix_in_order(send_order, peers):
    graph = native_stencil(LOPSIDED, bytes_per_flit=8, send_order=send_order)
    due = sorted(((source, to), 8 * size) for source, row in enumerate(LOPSIDED) for to, size in row.items())
    assert sorted((pair, each.bytes_in) for each, pair in listed(graph, "send")) == due
    assert sorted((pair, each.bytes_out) for each, pair in listed(graph, "recv")) == due
    assert [to for _, (source, to) in listed(graph, "send") if source == 0] == peers
    assert [group for _, group in listed(graph, "sendrecv") if group[1] == 0] == [
        (4, 0, 1),
        (3, 0, 2),
        (1, 0, 4),
    ]


def test_native_stencil_draws_from_its_seed():
    def drawn(seed, **choice):
        return native_stencil(Stencil(grid=(3, 3)).halo(8), bytes_per_flit=8, seed=seed, **choice)

    for choice in ({"send_order": "random"}, {"placement": "random"}):
        assert drawn(1, **choice) == drawn(1, **choice) != drawn(2, **choice)
