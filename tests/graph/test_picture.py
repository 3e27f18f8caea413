import random
from itertools import combinations
from xml.etree import ElementTree

import pytest

from parasim.graph.builder import Builder
from parasim.graph.io import write_graph
from parasim.graph.ir import Graph
from parasim.graph.picture.layout import lay_out
from parasim.graph.picture.outline import outline
from parasim.workloads import stencil


def tangle(rng, build, size, depth):
    instructions = []
    for index in range(size):
        after = rng.sample(instructions, min(len(instructions), rng.randrange(3)))
        inner = (tangle(rng, build, rng.randint(1, 30), depth - 1),) if depth and rng.random() < 0.1 else ()
        instructions.append(
            build.instruction(f"i{index}", "call" if inner else "delay", after, subroutines=inner)
        )
    return build.subroutine("tangle", instructions)


def count_boxes(box):
    return sum(1 + count_boxes(inner) for panel in box.panels for inner in panel.boxes)


def check_frame(frame):
    for a in frame.inner:
        assert 0 <= a.x <= frame.width - a.width and 0 <= a.y <= frame.height - a.height
        check_frame(a)
    for a, b in combinations(frame.inner, 2):
        assert a.x + a.width < b.x or b.x + b.width < a.x or a.y + a.height < b.y or b.y + b.height < a.y
    for points in frame.arrows:
        assert [y for _, y in points] == sorted(y for _, y in points)


@pytest.mark.parametrize("max_boxes", [1, 2, 7, 60, 400])
@pytest.mark.parametrize("seed", range(4))
def test_any_graph_fits_its_boxes_which_nest_and_do_not_overlap(seed, max_boxes):
    top = outline(Graph("g", tangle(random.Random(seed), Builder(), 4**seed + 3, depth=2)), max_boxes)
    assert 1 <= count_boxes(top) <= max_boxes
    check_frame(lay_out(top))


def test_pictures_show_names_as_they_are_and_sum_up_twins(cli, tmp_path):
    graph = stencil((3, 3, 3), iterations=5)
    graph.name = '$\\bad{ <b> "x"$'
    write_graph(graph, "g.pb")
    for name in ("g.svg", "g.png", "g.pdf", "g.dot"):
        cli("render", "g.pb", name)
    texts = [node.text for node in ElementTree.parse("g.svg").findall(".//{*}text")]
    assert {graph.name, "body × 5", "12 sendrecv, 960 B in all"} <= set(texts)
    assert (tmp_path / "g.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "g.pdf").read_bytes().startswith(b"%PDF")
    assert r'"$\\bad{ <b> \"x\"$\n' in (tmp_path / "g.dot").read_text()

    cli("render", "g.pb", "part.dot", "--inside", "exchange", "--max-boxes", 100)
    part = (tmp_path / "part.dot").read_text()
    assert "corner_xpypzp" in part and "compute" not in part
    assert "Did you mean '.png'" in cli("render", "g.pb", "g.pgn", status=2).stderr
