import importlib.util

import pytest

from parasim.engines.kernel import cache

SOURCE = """
from parasim.engines.kernel.jit import kernel

STEP = int(open(__file__.replace("adder", "step")).read())

@kernel
def add(value):
    return value + STEP
"""


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """As a new process would find it: a kernel that compiles in a constant from a file beside it."""
    monkeypatch.setenv("PARASIM_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "adder.py").write_text(SOURCE)

    def load(step):
        (tmp_path / "step.py").write_text(str(step))
        cache._sources_digest.cache_clear()
        spec = importlib.util.spec_from_file_location("adder", tmp_path / "adder.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(importlib.sys.modules, "adder", module)
        spec.loader.exec_module(module)
        return module.add(1), bool(module.add.stats.cache_hits)

    return load


def test_a_kernel_is_reused_until_a_file_beside_it_changes(fresh_kernel):
    assert [fresh_kernel(step) for step in (1, 1, 5)] == [(2, False), (2, True), (6, False)]


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_damaged_cache_is_made_anew(fresh_kernel, tmp_path, pattern):
    fresh_kernel(1)
    (damaged,) = (tmp_path / "cache").rglob(pattern)
    damaged.write_bytes(damaged.read_bytes()[:40])
    assert [fresh_kernel(1), fresh_kernel(1)] == [(2, False), (2, True)]


def test_a_cache_that_cannot_be_written_only_costs_time(fresh_kernel, tmp_path):
    (tmp_path / "cache").write_text("a file, where a folder should be")
    assert [fresh_kernel(1), fresh_kernel(1)] == [(2, False), (2, False)]
