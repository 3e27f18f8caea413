"""Where compiled kernels are kept. Unlike `jit`, this does not import Numba."""

import os
from pathlib import Path


def cache_root() -> Path:
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    chosen = os.environ.get("PARASIM_CACHE_DIR") or os.environ.get("NUMBA_CACHE_DIR")
    return Path(chosen or f"{user_cache}/parasim")
