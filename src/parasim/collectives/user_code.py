"""Running a user's Python: with the modules beside it, and noting every file that it reads."""

import os
import sys
import sysconfig
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from parasim.io.reads import Reads, add_reads, are_unchanged, note_reads, reads_of

_running: list["UserCode"] = []
# By module: the code that left it in sys.modules, where other code finds it without reading anything.
_left_by: dict[str, "UserCode"] = {}
_noting = threading.local()
_plain_stat = os.stat


class UserCode:
    """One load of a user's file or module.

    The modules beside it, and what it adds to `sys.path`, are there only while it runs. So two algorithms
    may each have a `helper.py`, and a new load reads them all again.
    """

    def __init__(self, folder: Path, package: str = "") -> None:
        self._folder = folder.resolve()
        self._package = package  # watched even if it is installed
        self._search_path = [*sys.path, str(self._folder)]
        self._modules: dict[str, ModuleType] = {}
        self._reads: Reads = {}  # by absolute path
        self._written: set[Path] = set()

    def is_unchanged(self) -> bool:
        return are_unchanged(self._reads)

    def neighbours(self) -> list[Path]:
        """The files of the modules that it has imported from its own folder."""
        places = {name: _place_of(module) for name, module in sorted(self._modules.items())}
        return [place for name, place in places.items() if _is_found_in(self._folder, name, place)]

    @contextmanager
    def running(self) -> Iterator[None]:
        if self in _running:
            yield
            return
        try:
            with self._own_imports(), _watched(self):
                yield
        finally:
            self.note_reads()

    def note_reads(self) -> None:
        """All that it has read since it was loaded, as it may have kept any of that."""
        for code in {self, *(code for name, code in _left_by.items() if name in sys.modules)}:
            note_reads({name: seen for path, seen in code._reads.items() for name in _names_of(Path(path))})

    def saw(self, path: Path) -> None:
        if path not in self._written and self.watches(path):
            add_reads(self._reads, reads_of([path]))

    def wrote(self, path: Path) -> None:
        self._written.add(path)

    def watches(self, path: Path) -> bool:
        """Python, ParaSim and other installed libraries are no input."""
        for folder in path.parents:
            if folder.name in ("site-packages", "dist-packages"):
                return bool(self._package) and _is_found_in(folder, self._package, path)
        return not any(map(path.is_relative_to, _system_folders()))

    @contextmanager
    def _own_imports(self) -> Iterator[None]:
        others, others_path = dict(sys.modules), list(sys.path)
        sys.modules.update(self._modules)
        sys.path[:] = dict.fromkeys([*self._search_path, *others_path])
        try:
            yield
        finally:
            self._search_path, sys.path[:] = list(sys.path), others_path
            added = [Path(each).absolute() for each in self._search_path if each not in others_path]
            self._sort_modules(sys.modules.keys() - others.keys(), [self._folder, *added])
            for name in self._modules:
                sys.modules.pop(name, None)
            sys.modules.update({name: others[name] for name in self._modules.keys() & others.keys()})

    def _sort_modules(self, new: set[str], own_folders: list[Path]) -> None:
        for name in new - self._modules.keys():
            place = _place_of(sys.modules[name])
            has_new_package = name.partition(".")[0] in new
            if has_new_package and any(_is_found_in(folder, name, place) for folder in own_folders):
                self._modules[name] = sys.modules[name]
            elif getattr(sys.modules[name], "__spec__", None) and place.is_absolute() and self.watches(place):
                _left_by[name] = self
            if place.is_file():  # a compiled module is loaded without `open`
                self.saw(place)


def _place_of(module: ModuleType) -> Path:
    """Its file, or the folder of a package that has none."""
    names = getattr(module, "__dict__", {})
    return Path(names.get("__file__") or next(iter(getattr(names.get("__path__"), "_path", [])), ""))


def _is_found_in(folder: Path, module: str, place: Path) -> bool:
    parts = place.relative_to(folder).parts if place.is_relative_to(folder) else ()
    return bool(parts) and parts[0].partition(".")[0] == module.partition(".")[0]


def _names_of(path: Path) -> list[str]:
    """From the current folder, so that a copy of that checks its own files. One outside may or may not move along."""
    relative = os.path.relpath(path)
    return [relative, str(path)] if relative.startswith("..") else [relative]


@cache
def _system_folders() -> list[str]:
    return [sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]), "/dev", "/proc", "/sys"]


@contextmanager
def _watched(code: UserCode) -> Iterator[None]:
    _add_audit_hook()
    before = os.stat, sys.dont_write_bytecode
    os.stat, sys.dont_write_bytecode = _watched_stat, True  # Python has no audit event for `stat`
    sys.meta_path.append(finder := _AbsentModules())
    _running.append(code)
    try:
        yield
    finally:
        _running.pop()
        sys.meta_path.remove(finder)
        os.stat, sys.dont_write_bytecode = before


@cache
def _add_audit_hook() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not _running:
        return
    if event == "open":
        _on_open(arguments[0], flags=arguments[2])
    elif event in ("os.listdir", "os.scandir", "sqlite3.connect"):
        is_search_for_a_module = "importlib._bootstrap" in sys._getframe(1).f_code.co_filename
        if not is_search_for_a_module:
            _note(arguments[0] or ".")


def _on_open(name: Any, flags: int) -> None:
    if (path := _path_of(name)) is None:
        return
    if path.parent.name == "__pycache__" and path.suffix == ".pyc" and _running[-1].watches(path):
        # Bytecode passes for current if its source has the same size and second. Without it, Python reads the source.
        raise FileNotFoundError(path)
    if flags & (os.O_TRUNC | os.O_EXCL):
        _running[-1].wrote(path)
    elif not flags & os.O_WRONLY:
        _note(path)


def _watched_stat(path: Any, **options: Any) -> os.stat_result:
    """Code may ask whether a file is there, and open it only if so."""
    _note(path, unless_a_folder=True)
    return _plain_stat(path, **options)


class _AbsentModules:
    """The last finder: it notes where a module that no other has found would be."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        stem = name.rpartition(".")[2]
        for folder in path or sys.path:
            _note(Path(folder, f"{stem}.py"))
            _note(Path(folder, stem))


def _note(name: Any, unless_a_folder: bool = False) -> None:
    if not _running or getattr(_noting, "now", False) or (path := _path_of(name)) is None:
        return
    _noting.now = True  # taking a fingerprint reads the file too
    try:
        if not (unless_a_folder and os.path.isdir(path)):  # noqa: PTH112 (it takes any text)
            _running[-1].saw(path)
    finally:
        _noting.now = False


def _path_of(name: Any) -> Path | None:
    """None for a file descriptor."""
    return Path(os.fsdecode(name)).absolute() if isinstance(name, str | bytes | os.PathLike) else None
