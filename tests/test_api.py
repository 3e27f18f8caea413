"""Arguments of the wrong type."""

from functools import partial

import numpy as np
import pytest

import parasim
from parasim import workloads
from parasim.io.resources import packaged

GRAPH = workloads.allreduce(2, 8)
RING = {"collective": {"all-reduce": {"algorithm": "unidir-ring"}}}
MODULE = packaged("graphs/sharded_mlp.hlo")
SIMULATE = partial(parasim.simulate, graph=GRAPH, system="ring-2", engine="analytic")
ARGUMENTS = {
    partial(parasim.load, path=MODULE): "path processor ranks profile trip_counts loops",
    partial(parasim.translate, graph=GRAPH, translation=RING): "graph translation",
    partial(parasim.translate(GRAPH, RING).write, directory="out"): "directory ext stem",
    SIMULATE: "graph system algorithm translation engine seed overrides log time_limit_s supersim",
    partial(workloads.allreduce, ranks=2, size=8): "ranks size delay_s loops overlap",
    partial(workloads.collective, opcode="reduce", groups=[[0, 1]]): "opcode groups size",
    partial(workloads.stencil, grid=[2]): "grid iterations face_size",
    partial(workloads.train, model="gpt2", ranks=2): "model ranks processor layers overlap",
}


@pytest.mark.parametrize("call", ARGUMENTS, ids=lambda call: call.func.__name__)
def test_a_value_that_fits_no_argument_is_refused_by_each(call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ARGUMENTS[call].split():
        for value in (-5, b"x", "a\0b", [None], {None: None}, np.array([-1, 0.5]), object()):
            with pytest.raises(parasim.InputError):
                call(**{name: value})
    assert not list(tmp_path.iterdir())


def test_the_message_names_the_argument():
    with pytest.raises(parasim.InputError, match=r"workload must be a path, .* not None"):
        parasim.load(None)
    with pytest.raises(parasim.InputError, match=r"log must be a path, .* not 5"):
        SIMULATE(log=5)
    with pytest.raises(parasim.InputError, match="unknown ext None"):
        parasim.translate(GRAPH, RING).write("out", ext=None)
    with pytest.raises(parasim.InputError, match="profile: it must be a path"):
        parasim.load(MODULE, profile="")
