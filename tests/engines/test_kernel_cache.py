import importlib.util

import numba
import numpy as np
import pytest

from parasim.engines.jit import cache

SOURCE = """
from parasim.engines.jit.compiling import inlined
from parasim.engines.jit.compiling import kernel
from parasim.engines.jit.compiling import unsigned

STEP = int(open(__file__.replace("adder", "step")).read())

@kernel
def add(values, index):
    return _read(values, index) + STEP

@inlined
def _read(values, index):
    return values[unsigned(index)]
"""


@pytest.fixture
def fresh_kernel(tmp_path, monkeypatch):
    """As a new process would find it: a kernel that compiles in a constant from a file beside it."""
    monkeypatch.setenv("PARASIM_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "adder.py").write_text(SOURCE)

    def load(step, index=0):
        (tmp_path / "step.py").write_text(str(step))
        cache._sources_digest.cache_clear()
        spec = importlib.util.spec_from_file_location("adder", tmp_path / "adder.py")
        module = importlib.util.module_from_spec(spec)
        monkeypatch.setitem(importlib.sys.modules, "adder", module)
        spec.loader.exec_module(module)
        return module.add(np.ones(4, np.int64)[:2], index), bool(module.add.stats.cache_hits)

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


def test_bounds_checks_fire_although_the_cache_holds_an_unchecked_kernel(fresh_kernel, monkeypatch):
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", None)
    assert [fresh_kernel(1, index=2), fresh_kernel(1, index=2)] == [(2, False), (2, True)]
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", 1)
    with pytest.raises(IndexError):
        fresh_kernel(1, index=2)
    assert fresh_kernel(1) == (2, True)
    with pytest.raises(IndexError):  # the checked kernel, loaded from the cache
        fresh_kernel(1, index=2)
