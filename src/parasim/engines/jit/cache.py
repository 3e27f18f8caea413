"""Compiled kernels on disk: never stale, and safe where many processes share them or none may write."""

import hashlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching

from parasim.engines.cache_folder import cache_root
from parasim.io.files import file_lock

_PACKAGE = Path(__file__).parents[2]
# What kernels compile in from outside their own folders. tests/test_source_digests.py holds the list complete.
_SHARED_SOURCES = [
    *Path(__file__).parent.glob("*.py"),
    *(
        _PACKAGE / f"engines/runtime/{name}.py"
        for name in ("nodes", "pace", "resources", "scheduler", "send_order", "timed_sends")
    ),
    *(_PACKAGE / f"engines/fabric/{name}.py" for name in ("routing", "tables")),
    *(_PACKAGE / f"system/routing/{name}.py" for name in ("candidates", "selection")),
    _PACKAGE / "translation/program.py",
]


def sources_of(folder: Path) -> list[Path]:
    """All that the kernels in the folder may take code and constants from."""
    return sorted({*_SHARED_SOURCES, *folder.glob("[!.]*.py")})


@cache
def _sources_digest(folder: Path) -> str:
    digest = hashlib.sha256(f"{numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for source in sources_of(folder):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


class _Locator:
    """Numba notices changes only in a kernel's own file, so the folder is named after all that it may use."""

    def __init__(self, function: Callable[..., Any], source: str) -> None:
        self._py_file, self._line = source, function.__code__.co_firstlineno
        folder = Path(source).parent
        self._path = cache_root() / f"{folder.name}-{_sources_digest(folder)}"

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> "_Locator":
        return cls(function, source)

    def ensure_cache_path(self) -> None:
        self._path.mkdir(parents=True, exist_ok=True)

    def get_cache_path(self) -> str:
        return str(self._path)

    def get_source_stamp(self) -> str:
        return self._path.name

    def get_disambiguator(self) -> str:
        return str(self._line)


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class KernelCache(caching.FunctionCache):
    """One process compiles while the others wait for it. A file that cannot be read or written costs only time."""

    _impl_class = _Storage

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._compiling = ExitStack()

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = self._read(signature, context)
        if compiled is None:
            self._compiling.close()
            self._compiling.enter_context(
                file_lock(Path(self.cache_path, f"{self._impl.filename_base}.lock"))
            )
            compiled = self._read(signature, context)
        if compiled is not None:
            self._compiling.close()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with self._compiling, suppress(OSError):
            try:
                super().save_overload(signature, compiled)
            except Exception:  # a damaged index
                self.flush()
                super().save_overload(signature, compiled)

    def _read(self, signature: Any, context: Any) -> Any:
        """Numba would first import all that it can compile, which takes longer than a small simulation."""
        try:
            return self._load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            return None
