import pytest

import parasim
from parasim.workloads.importers.chakra.records import Trace, write_trace


@pytest.fixture
def load(tmp_path):
    """Writes a list of nodes for each rank, and loads them."""

    def written(*traces, **options):
        for rank, nodes in enumerate(traces):
            write_trace(Trace({}, nodes), tmp_path / f"t.{rank}.et")
        return parasim.load(tmp_path / "t.%d.et", **options)

    return written
