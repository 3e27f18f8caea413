import json

import pytest

import parasim

CONFIG = {
    "collective": {
        "all-reduce": {
            "algorithm": "torus-2d",
            "dimension_widths": [2, 2],
            "concentration": 2,
            "integrated_local_exchange": True,
            "barrier": {"algorithm": "centralized"},
        }
    },
    "protocol": {"sendrecv": {"algorithm": "push"}},
}
GRAPH = parasim.workloads.allreduce(8, 1000)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_as_windows_saves_it(tmp_path, encoding):
    path = tmp_path / "ma traduction é.json"
    path.write_bytes(json.dumps(CONFIG, indent=2).replace("\n", "\r\n").encode(encoding))
    assert parasim.translate(GRAPH, path)[3] == parasim.translate(GRAPH, CONFIG)[3]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"collective"', '"colective"', "Did you mean 'collective'"),
        ("torus-2d", "tours-2d", "all-reduce: .*Did you mean 'torus-2d'"),
        ("integrated_local", "intergrated_local", "Did you mean 'integrated_local_exchange'"),
        ("push", "pull", "protocol: sendrecv: unknown protocol"),
        ("true", "true,", r"line \d+, column \d+"),
    ],
)
def test_a_slip_is_named_with_its_file(tmp_path, old, new, complaint):
    path = tmp_path / "slip.json"
    path.write_text(json.dumps(CONFIG).replace(old, new))
    with pytest.raises(parasim.InputError, match=f"slip.json.*{complaint}"):
        parasim.translate(GRAPH, path)
