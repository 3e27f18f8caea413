"""The link lists of ASTRA-sim's ns-3 back end and of SimAI."""

import pytest

import parasim
from graphs import messages_graph
from parasim.system.loading import load_system

STAR = "4 1 3\n3\n0 3 200Gbps 0.001ms 0\n1 3 200Gbps 0.001ms 0\n2 3 200Gbps 0.001ms 0\n"
SIMAI = "9 2 2 3 10 H100\n4 5 6 7 8 \n" + "".join(
    f"{gpu} {4 + gpu // 2} 2880Gbps 0.000025ms 0\n{gpu} {6 + gpu % 2} 400Gbps 0.0005ms 0\n"
    for gpu in range(4)
)
SIMAI += "6 8 100Gbps 0.0005ms 0\n7 8 100Gbps 0.0005ms 0\n"


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (tmp_path / "topo").write_text(text)
        return tmp_path / "topo"

    return saved


def seconds(system, target):
    return parasim.simulate(messages_graph([(0, target, 1e7, 0.0)]), system, engine="flow").finish_s[target]


@pytest.mark.parametrize(
    "text",
    [
        STAR,
        "\n" + STAR.replace(" ", "\t").replace("\n", " \r\n") + "\nFirst line: nodes, switches, links\n",
        "4 1 3\n0\n0 1 200Gbps 1000ns 0.0\n0 2 25GB/s 1us 0\n0 3 200000Mbps 0.001ms 0.000000",
    ],
)
def test_a_star(saved, text):
    assert load_system(saved(text)).ranks == 3
    assert seconds(saved(text), 1) == pytest.approx(400e-6 + 2e-6, rel=1e-3)


@pytest.mark.parametrize(("target", "gbps"), [(1, 2880), (2, 400), (3, 100)])
def test_simai_goes_over_nvlink_a_rail_or_the_spine(saved, target, gbps):
    assert load_system(saved(SIMAI)).topology.switch_names[:2] == ["nvswitch4", "nvswitch5"]
    assert seconds(saved(SIMAI), target) == pytest.approx(8e7 / (gbps * 1e9), rel=0.01)


def test_hosts_without_switches_send_on_all_their_links_at_once(saved):
    path = saved("3 0 3\n\n0 1 100Gbps 1us 0\n0 2 100Gbps 1us 0\n1 2 100Gbps 1us 0\n")
    result = parasim.simulate(messages_graph([(0, 1, 1e7, 0.0), (0, 2, 1e7, 0.0)]), path, engine="flow")
    assert result.finish_s[1:] == pytest.approx(801e-6, rel=1e-3)


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("4 1 3", "4 1 4", "line 1 counts 4 links, but only 3"),
        ("4 1 3", "4 2 3", "line 1 counts 2 switches"),
        ("4 1 3", "900000 1 3", "line 1: 899,999 ranks are more than"),
        ("4 1 3", "5 1 3", "'host4' needs a link"),
        ("2 3 200", "2 4 200", "line 5: there is no node 4"),
        ("1 3 200Gbps 0.001ms 0", "1 3 200Gbps", "line 4: a link reads source target speed delay error_rate"),
    ],
)
def test_unsound_lists_are_refused(saved, old, new, complaint):
    with pytest.raises(parasim.InputError, match=f"topo.*{complaint}"):
        load_system(saved(STAR.replace(old, new)))


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (STAR + "0 1 200Gbps 1us 0\n", "the 1 from line 6 on are left out"),
        (STAR[:-2] + "0.001", "no packet is lost"),
    ],
)
def test_what_is_left_out_is_pointed_out(saved, text, warning):
    with pytest.warns(parasim.ParaSimWarning, match=warning):
        load_system(saved(text))
